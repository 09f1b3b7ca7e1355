#pragma once

// The binary interfaces of Open MPI and MPICH, declared here so that a build needs no MPI.
// tests/mpi_abi/ holds each declaration against the real headers.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace collbench::mpi {

// A handle is a pointer in Open MPI and an int in MPICH. One declaration serves both, as on x86-64
// and AArch64 either fills one argument slot and the int is its first half. So a handle must be
// zero before the library writes it, and an array of handles must never be passed.
static_assert(std::endian::native == std::endian::little);
// NOLINTBEGIN(performance-enum-size)
enum class MpiComm : std::uintptr_t {};
enum class MpiType : std::uintptr_t {};
enum class MpiOp : std::uintptr_t {};
enum class MpiRequest : std::uintptr_t {};
enum class MpiErrorHandler : std::uintptr_t {};
enum class MpiVariable : std::uintptr_t {};
enum class MpiChoices : std::uintptr_t {};
// NOLINTEND(performance-enum-size)

/// Only the library reads it.
struct MpiStatus {
  std::array<std::uint64_t, 4> room;
};

using UserFunction = void(void* in, void* in_out, int* count, MpiType* type);

/// The constants in which the two differ, apart from handles.
struct MpiAbi {
  const char* name;
  const char* marker;  ///< A symbol that every library of this ABI exports, and no other.
  std::intptr_t in_place;
  std::intptr_t status_ignore;
  int proc_null;
};

inline constexpr MpiAbi kOpenMpi = {"Open MPI", "ompi_mpi_comm_world", 1, 0, -2};
inline constexpr MpiAbi kMpich = {"MPICH", "MPIR_Dup_fn", -1, 1, -1};

constexpr int kSuccess = 0;
constexpr int kUndefined = -32766;
constexpr int kThreadSingle = 0;
constexpr int kThreadFunneled = 1;
constexpr std::size_t kLongestErrorText = 512;
constexpr std::size_t kLongestVersionText = 8192;

template <typename Handle>
struct PredefinedHandle {
  const char* open_mpi_symbol;
  std::uint32_t mpich_value;
};

constexpr PredefinedHandle<MpiComm> kCommWorld = {"ompi_mpi_comm_world", 0x44000000};
constexpr PredefinedHandle<MpiErrorHandler> kErrorsReturn = {"ompi_mpi_errors_return", 0x54000001};
constexpr PredefinedHandle<MpiOp> kMaxOp = {"ompi_mpi_op_max", 0x58000001};
constexpr PredefinedHandle<MpiOp> kMinOp = {"ompi_mpi_op_min", 0x58000002};
constexpr PredefinedHandle<MpiOp> kSumOp = {"ompi_mpi_op_sum", 0x58000003};
constexpr PredefinedHandle<MpiOp> kProdOp = {"ompi_mpi_op_prod", 0x58000004};
constexpr PredefinedHandle<MpiType> kCharType = {"ompi_mpi_char", 0x4c000101};
constexpr PredefinedHandle<MpiType> kFloatType = {"ompi_mpi_float", 0x4c00040a};
constexpr PredefinedHandle<MpiType> kDoubleType = {"ompi_mpi_double", 0x4c00080b};
constexpr PredefinedHandle<MpiType> kInt8Type = {"ompi_mpi_int8_t", 0x4c000137};
constexpr PredefinedHandle<MpiType> kInt16Type = {"ompi_mpi_int16_t", 0x4c000238};
constexpr PredefinedHandle<MpiType> kInt32Type = {"ompi_mpi_int32_t", 0x4c000439};
constexpr PredefinedHandle<MpiType> kInt64Type = {"ompi_mpi_int64_t", 0x4c00083a};
constexpr PredefinedHandle<MpiType> kUInt8Type = {"ompi_mpi_uint8_t", 0x4c00013b};
constexpr PredefinedHandle<MpiType> kUInt16Type = {"ompi_mpi_uint16_t", 0x4c00023c};
constexpr PredefinedHandle<MpiType> kUInt32Type = {"ompi_mpi_uint32_t", 0x4c00043d};
constexpr PredefinedHandle<MpiType> kUInt64Type = {"ompi_mpi_uint64_t", 0x4c00083e};

/// A function of the library, with its name for messages.
template <typename... Args>
struct MpiFunction {
  const char* name;
  int (*address)(Args...) = nullptr;
};

/// `Args` come before the communicator.
template <typename... Args>
struct MpiCollective {
  MpiFunction<Args..., MpiComm> blocking;
  MpiFunction<Args..., MpiComm, MpiRequest*> non_blocking;
};

struct MpiFunctions {
  using In = const void*;
  using Out = void*;
  using Counts = const int*;

  MpiFunction<char*, int*> get_library_version{"MPI_Get_library_version"};
  MpiFunction<int*, char***> init{"MPI_Init"};
  MpiFunction<int*, char***, int, int*> init_thread{"MPI_Init_thread"};
  MpiFunction<int*> initialized{"MPI_Initialized"};
  MpiFunction<> finalize{"MPI_Finalize"};
  MpiFunction<int, char*, int*> error_string{"MPI_Error_string"};

  MpiFunction<MpiComm, int*> comm_rank{"MPI_Comm_rank"};
  MpiFunction<MpiComm, int*> comm_size{"MPI_Comm_size"};
  MpiFunction<MpiComm, MpiComm*> comm_dup{"MPI_Comm_dup"};
  MpiFunction<MpiComm, int, int, MpiComm*> comm_split{"MPI_Comm_split"};
  MpiFunction<MpiComm*> comm_free{"MPI_Comm_free"};
  MpiFunction<MpiComm, MpiErrorHandler> comm_set_errhandler{"MPI_Comm_set_errhandler"};
  MpiFunction<UserFunction*, int, MpiOp*> op_create{"MPI_Op_create"};
  MpiFunction<MpiOp*> op_free{"MPI_Op_free"};

  MpiFunction<In, int, MpiType, int, int, MpiComm> send{"MPI_Send"};
  MpiFunction<Out, int, MpiType, int, int, MpiComm, MpiStatus*> recv{"MPI_Recv"};
  MpiFunction<In, int, MpiType, int, int, MpiComm, MpiRequest*> isend{"MPI_Isend"};
  MpiFunction<Out, int, MpiType, int, int, MpiComm, MpiRequest*> irecv{"MPI_Irecv"};
  MpiFunction<In, int, MpiType, int, int, Out, int, MpiType, int, int, MpiComm, MpiStatus*>
      sendrecv{"MPI_Sendrecv"};
  MpiFunction<Out, int, MpiType, int, int, int, int, MpiComm, MpiStatus*> sendrecv_replace{
      "MPI_Sendrecv_replace"};
  MpiFunction<int, int, MpiComm, MpiStatus*> probe{"MPI_Probe"};
  MpiFunction<const MpiStatus*, MpiType, int*> get_count{"MPI_Get_count"};
  MpiFunction<MpiRequest*, MpiStatus*> wait{"MPI_Wait"};

  MpiCollective<In, Out, int, MpiType, MpiOp> allreduce{{"MPI_Allreduce"}, {"MPI_Iallreduce"}};
  MpiCollective<In, Out, int, MpiType, MpiOp, int> reduce{{"MPI_Reduce"}, {"MPI_Ireduce"}};
  MpiCollective<In, Out, int, MpiType, MpiOp> reduce_scatter_block{{"MPI_Reduce_scatter_block"},
                                                                   {"MPI_Ireduce_scatter_block"}};
  MpiCollective<Out, int, MpiType, int> bcast{{"MPI_Bcast"}, {"MPI_Ibcast"}};
  MpiCollective<In, int, MpiType, Out, int, MpiType> allgather{{"MPI_Allgather"},
                                                               {"MPI_Iallgather"}};
  MpiCollective<In, int, MpiType, Out, Counts, Counts, MpiType> allgatherv{{"MPI_Allgatherv"},
                                                                           {"MPI_Iallgatherv"}};
  MpiCollective<In, int, MpiType, Out, int, MpiType, int> gather{{"MPI_Gather"}, {"MPI_Igather"}};
  MpiCollective<In, int, MpiType, Out, int, MpiType, int> scatter{{"MPI_Scatter"},
                                                                  {"MPI_Iscatter"}};
  MpiCollective<In, int, MpiType, Out, int, MpiType> alltoall{{"MPI_Alltoall"}, {"MPI_Ialltoall"}};
  MpiCollective<In, Counts, Counts, MpiType, Out, Counts, Counts, MpiType> alltoallv{
      {"MPI_Alltoallv"}, {"MPI_Ialltoallv"}};
  MpiCollective<> barrier{{"MPI_Barrier"}, {"MPI_Ibarrier"}};

  MpiFunction<int, int*> t_init_thread{"MPI_T_init_thread"};
  MpiFunction<> t_finalize{"MPI_T_finalize"};
  MpiFunction<int*> cvar_get_num{"MPI_T_cvar_get_num"};
  MpiFunction<const char*, int*> cvar_get_index{"MPI_T_cvar_get_index"};
  MpiFunction<int, char*, int*, int*, MpiType*, MpiChoices*, char*, int*, int*, int*> cvar_get_info{
      "MPI_T_cvar_get_info"};
  MpiFunction<int, void*, MpiVariable*, int*> cvar_handle_alloc{"MPI_T_cvar_handle_alloc"};
  MpiFunction<MpiVariable*> cvar_handle_free{"MPI_T_cvar_handle_free"};
  MpiFunction<MpiVariable, Out> cvar_read{"MPI_T_cvar_read"};
  MpiFunction<MpiVariable, In> cvar_write{"MPI_T_cvar_write"};
  MpiFunction<MpiChoices, int*, char*, int*> enum_get_info{"MPI_T_enum_get_info"};
  MpiFunction<MpiChoices, int, int*, char*, int*> enum_get_item{"MPI_T_enum_get_item"};

  void for_each(auto visit) {
    [&](auto&... functions) {
      (visit(functions), ...);
    }(get_library_version, init, init_thread, initialized, finalize, error_string, comm_rank,
      comm_size, comm_dup, comm_split, comm_free, comm_set_errhandler, op_create, op_free, send,
      recv, isend, irecv, sendrecv, sendrecv_replace, probe, get_count, wait, t_init_thread,
      t_finalize, cvar_get_num, cvar_get_index, cvar_get_info, cvar_handle_alloc, cvar_handle_free,
      cvar_read, cvar_write, enum_get_info, enum_get_item);
    [&](auto&... pairs) { ((visit(pairs.blocking), visit(pairs.non_blocking)), ...); }(
        allreduce, reduce, reduce_scatter_block, bcast, allgather, allgatherv, gather, scatter,
        alltoall, alltoallv, barrier);
  }
};

}  // namespace collbench::mpi
