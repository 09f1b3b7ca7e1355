// Holds transports/mpi/abi.h against the mpi.h on the include path. It needs no library to link.
// It prints each name that it has checked, and exits with 1 if any is wrong.

#include <mpi.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>

#include "transports/mpi/abi.h"

namespace {

using namespace collbench::mpi;

/// The type for which one of ours stands.
template <typename T>
struct Real : std::type_identity<T> {};
template <typename T>
using RealType = typename Real<T>::type;
template <typename T>
struct Real<T*> : std::type_identity<RealType<T>*> {};
template <typename T>
struct Real<const T> : std::type_identity<const RealType<T>> {};
template <typename Returned, typename... Args>
struct Real<Returned(Args...)> : std::type_identity<Returned(RealType<Args>...)> {};

// NOLINTBEGIN(bugprone-sizeof-expression, bugprone-macro-parentheses)
#define STANDS_FOR(ours, real)                     \
  template <>                                      \
  struct Real<ours> : std::type_identity<real> {}; \
  static_assert(sizeof(real) <= sizeof(ours) && alignof(real) <= alignof(ours))
STANDS_FOR(MpiComm, MPI_Comm);
STANDS_FOR(MpiType, MPI_Datatype);
STANDS_FOR(MpiOp, MPI_Op);
STANDS_FOR(MpiRequest, MPI_Request);
STANDS_FOR(MpiErrorHandler, MPI_Errhandler);
STANDS_FOR(MpiVariable, MPI_T_cvar_handle);
STANDS_FOR(MpiChoices, MPI_T_enum);
STANDS_FOR(MpiStatus, MPI_Status);

class Checks {
 public:
  void expect(std::string_view name, bool holds) {
    std::printf("%s %s\n", holds ? "right" : "WRONG", std::string(name).c_str());
    all_hold_ &= holds;
  }
  bool all_hold() const { return all_hold_; }

 private:
  bool all_hold_ = true;
};

#define TEXT_OF(...) #__VA_ARGS__
#define VALUE(ours, real) checks.expect(#real, (ours) == (real))
#define POINTER(ours, real) \
  checks.expect(#real, (ours) == reinterpret_cast<std::intptr_t>(static_cast<void*>(real)))
#define FUNCTION(ours, real)                                \
  checks.expect(#real,                                      \
                std::string_view(mpi.ours.name) == #real && \
                    std::is_same_v<RealType<decltype(mpi.ours.address)>, decltype(&(real))>)
#define COLLECTIVE(ours, real, real_non_blocking) \
  FUNCTION(ours.blocking, real);                  \
  FUNCTION(ours.non_blocking, real_non_blocking)

#ifdef OPEN_MPI
constexpr const MpiAbi& kAbi = kOpenMpi;
// The macro expands to the address of a symbol, in brackets.
#define HANDLE(ours, real)                                                                \
  checks.expect(                                                                          \
      (ours).open_mpi_symbol,                                                             \
      std::string(TEXT_OF(real)).find(std::string("(") + (ours).open_mpi_symbol + ")") != \
          std::string::npos)
#else
constexpr const MpiAbi& kAbi = kMpich;
#define HANDLE(ours, real) \
  checks.expect((ours).open_mpi_symbol, (ours).mpich_value == static_cast<std::uint32_t>(real))
#endif
// NOLINTEND(bugprone-sizeof-expression, bugprone-macro-parentheses)

void check_constants(Checks& checks) {
  POINTER(kAbi.in_place, MPI_IN_PLACE);
  POINTER(kAbi.status_ignore, MPI_STATUS_IGNORE);
  POINTER(0, MPI_T_ENUM_NULL);
  VALUE(kAbi.proc_null, MPI_PROC_NULL);
  VALUE(kSuccess, MPI_SUCCESS);
  VALUE(kUndefined, MPI_UNDEFINED);
  VALUE(kThreadSingle, MPI_THREAD_SINGLE);
  VALUE(kThreadFunneled, MPI_THREAD_FUNNELED);
  checks.expect("MPI_MAX_ERROR_STRING", kLongestErrorText >= MPI_MAX_ERROR_STRING);
  checks.expect("MPI_MAX_LIBRARY_VERSION_STRING",
                kLongestVersionText >= MPI_MAX_LIBRARY_VERSION_STRING);
  HANDLE(kCommWorld, MPI_COMM_WORLD);
  HANDLE(kErrorsReturn, MPI_ERRORS_RETURN);
  HANDLE(kMaxOp, MPI_MAX);
  HANDLE(kMinOp, MPI_MIN);
  HANDLE(kSumOp, MPI_SUM);
  HANDLE(kProdOp, MPI_PROD);
  HANDLE(kCharType, MPI_CHAR);
  HANDLE(kFloatType, MPI_FLOAT);
  HANDLE(kDoubleType, MPI_DOUBLE);
  HANDLE(kInt8Type, MPI_INT8_T);
  HANDLE(kInt16Type, MPI_INT16_T);
  HANDLE(kInt32Type, MPI_INT32_T);
  HANDLE(kInt64Type, MPI_INT64_T);
  HANDLE(kUInt8Type, MPI_UINT8_T);
  HANDLE(kUInt16Type, MPI_UINT16_T);
  HANDLE(kUInt32Type, MPI_UINT32_T);
  HANDLE(kUInt64Type, MPI_UINT64_T);
}

void check_functions(Checks& checks) {
  const MpiFunctions mpi;
  FUNCTION(get_library_version, MPI_Get_library_version);
  FUNCTION(init, MPI_Init);
  FUNCTION(init_thread, MPI_Init_thread);
  FUNCTION(initialized, MPI_Initialized);
  FUNCTION(finalize, MPI_Finalize);
  FUNCTION(error_string, MPI_Error_string);
  FUNCTION(comm_rank, MPI_Comm_rank);
  FUNCTION(comm_size, MPI_Comm_size);
  FUNCTION(comm_dup, MPI_Comm_dup);
  FUNCTION(comm_split, MPI_Comm_split);
  FUNCTION(comm_free, MPI_Comm_free);
  FUNCTION(comm_set_errhandler, MPI_Comm_set_errhandler);
  FUNCTION(op_create, MPI_Op_create);
  FUNCTION(op_free, MPI_Op_free);
  FUNCTION(send, MPI_Send);
  FUNCTION(recv, MPI_Recv);
  FUNCTION(isend, MPI_Isend);
  FUNCTION(irecv, MPI_Irecv);
  FUNCTION(sendrecv, MPI_Sendrecv);
  FUNCTION(sendrecv_replace, MPI_Sendrecv_replace);
  FUNCTION(probe, MPI_Probe);
  FUNCTION(get_count, MPI_Get_count);
  FUNCTION(wait, MPI_Wait);
  FUNCTION(t_init_thread, MPI_T_init_thread);
  FUNCTION(t_finalize, MPI_T_finalize);
  FUNCTION(cvar_get_num, MPI_T_cvar_get_num);
  FUNCTION(cvar_get_index, MPI_T_cvar_get_index);
  FUNCTION(cvar_get_info, MPI_T_cvar_get_info);
  FUNCTION(cvar_handle_alloc, MPI_T_cvar_handle_alloc);
  FUNCTION(cvar_handle_free, MPI_T_cvar_handle_free);
  FUNCTION(cvar_read, MPI_T_cvar_read);
  FUNCTION(cvar_write, MPI_T_cvar_write);
  FUNCTION(enum_get_info, MPI_T_enum_get_info);
  FUNCTION(enum_get_item, MPI_T_enum_get_item);
  COLLECTIVE(allreduce, MPI_Allreduce, MPI_Iallreduce);
  COLLECTIVE(reduce, MPI_Reduce, MPI_Ireduce);
  COLLECTIVE(reduce_scatter_block, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block);
  COLLECTIVE(bcast, MPI_Bcast, MPI_Ibcast);
  COLLECTIVE(allgather, MPI_Allgather, MPI_Iallgather);
  COLLECTIVE(allgatherv, MPI_Allgatherv, MPI_Iallgatherv);
  COLLECTIVE(gather, MPI_Gather, MPI_Igather);
  COLLECTIVE(scatter, MPI_Scatter, MPI_Iscatter);
  COLLECTIVE(alltoall, MPI_Alltoall, MPI_Ialltoall);
  COLLECTIVE(alltoallv, MPI_Alltoallv, MPI_Ialltoallv);
  COLLECTIVE(barrier, MPI_Barrier, MPI_Ibarrier);
}

}  // namespace

int main() {
  Checks checks;
  check_constants(checks);
  check_functions(checks);
  MpiFunctions().for_each([](const auto& function) { std::printf("loaded %s\n", function.name); });
  return checks.all_hold() ? 0 : 1;
}
