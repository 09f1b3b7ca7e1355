#include <fmt/format.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <utility>

#include "tests/standin/cuda_runtime.h"
#include "tests/standin/nccl_comm.h"
#include "tests/support/plain_number.h"

namespace standin {
namespace {

/// By NCCL's type code.
constexpr std::array<plain::Type, 12> kTypes = {{{8, true},
                                                 {8, false},
                                                 {32, true},
                                                 {32, false},
                                                 {64, true},
                                                 {64, false},
                                                 {16, true, 10},
                                                 {32, true, 23},
                                                 {64, true, 52},
                                                 {16, true, 7},
                                                 {8, true, 3},
                                                 {8, true, 2}}};

std::size_t bytes_of(std::size_t count, ncclDataType_t type) {
  return count * kTypes.at(type).bits / 8;
}
bool is_float8(ncclDataType_t type) { return type > ncclBfloat16; }
bool is_known(ncclDataType_t type) { return !is_float8(type) || kNcclVersion >= 22403; }

plain::Number combine(ncclRedOp_t op, plain::Type type, plain::Number a, plain::Number b) {
  if (op == ncclMin) return std::min(a, b);
  if (op == ncclMax) return std::max(a, b);
  if (type.is_float()) return type.round(op == ncclProd ? a * b : a + b);
  // Integers wrap around, and a Number could not hold what they wrap from.
  const std::uint64_t x = type.write(a);
  const std::uint64_t y = type.write(b);
  return type.read((op == ncclProd ? x * y : x + y) & type.mask());
}

/// With STANDIN_NCCL_KNOWN_FAULTS=1 and a version that has the fault, a lone rank's float average
/// leaves out the elements that do not divide among its blocks.
std::size_t elements_written(const Collective& call) {
  int version = 0;
  ncclGetVersion(&version);
  if (setting("STANDIN_NCCL_KNOWN_FAULTS", 0) == 0 || version >= 22907 || call.comm->size > 1 ||
      call.op != ncclAvg || !kTypes.at(call.type).is_float())
    return call.count;
  const std::size_t blocks =
      std::clamp<std::size_t>((bytes_of(call.count, call.type) + 16383) / 16384, 1, 32);
  const std::size_t each = call.count / blocks;
  return bytes_of(each, call.type) % 16 == 0 ? each * blocks : call.count;
}

/// As NCCL's ring kernels do: a float average scales each input first, and every step rounds.
void reduce(const Collective& call, const std::vector<std::string>& blocks) {
  const plain::Type type = kTypes.at(call.type);
  const std::size_t size = type.bits / 8;
  const bool averages = call.op == ncclAvg;
  const plain::Number scale = averages && type.is_float() ? type.round(1.0L / blocks.size()) : 1;
  for (std::size_t at = 0, end = elements_written(call) * size; at < end; at += size) {
    plain::Number total = 0;
    for (const std::string& block : blocks) {
      std::uint64_t raw = 0;
      std::memcpy(&raw, &block[at], size);
      const plain::Number term = scale == 1 ? type.read(raw) : type.round(type.read(raw) * scale);
      total = &block == blocks.data() ? term : combine(call.op, type, total, term);
    }
    const std::uint64_t raw =
        type.write(averages && !type.is_float() ? total / blocks.size() : total);
    std::memcpy(static_cast<char*>(call.output) + at, &raw, size);
  }
}

std::string premultiplied(const Collective& call, std::string block) {
  const plain::Type type = kTypes.at(call.type);
  for (std::size_t at = 0; call.op >= int{ncclNumOps} && at < block.size(); at += type.bits / 8) {
    std::uint64_t raw = 0;
    std::memcpy(&raw, &block[at], type.bits / 8);
    raw = type.write(combine(ncclProd, type, type.read(raw), type.read(call.scalar)));
    std::memcpy(&block[at], &raw, type.bits / 8);
  }
  return block;
}

std::set<std::string> algorithms_for(const Collective& call) {
  if (call.comm->size == 1) return {"ring"};
  return call.comm->algorithms.left_for(call.name,
                                        call.op == ncclSum && kTypes.at(call.type).is_float());
}

/// STANDIN_NCCL_CORRUPTS=N flips a bit of rank 0's result in its Nth run of a float collective.
void corrupt(const Collective& call) {
  thread_local int runs = 0;
  if (call.comm->rank == 0 && call.type == ncclFloat32 &&
      (++runs == setting("STANDIN_NCCL_CORRUPTS", 0) ||
       is_only(algorithms_for(call), "STANDIN_NCCL_WRONG")))
    *static_cast<char*>(call.output) ^= 1;
}

bool overlap(const char* a, std::size_t a_bytes, const char* b, std::size_t b_bytes) {
  return a < b + b_bytes && b < a + a_bytes;
}

bool sends(const Collective& call, int rank) {
  return call.only_sender < 0 || call.only_sender == rank;
}
bool receives(const Collective& call, int rank) {
  return call.only_receiver < 0 || call.only_receiver == rank;
}

void run(const Collective& call) {
  ncclComm& comm = *call.comm;
  const std::size_t bytes = bytes_of(call.count, call.type);
  if (std::getenv("STANDIN_NCCL_FAST") != nullptr && call.type == ncclFloat32 &&
      !is_only(algorithms_for(call), "STANDIN_NCCL_FAST"))
    std::this_thread::sleep_for(std::chrono::milliseconds(
        setting("STANDIN_SLOW_MS", 0) * (std::getenv("NCCL_TUNER_PLUGIN") != nullptr ? 2 : 1)));
  // Symmetric buffers lie at the same offsets on all ranks.
  const bool is_symmetric =
      !comm.window.empty() &&
      overlap(static_cast<const char*>(call.output), 1, comm.window.data(), comm.window.size()) &&
      (call.splits_input || call.joins_output || (call.only_sender < 0 && call.only_receiver < 0));
  const char* const whole = static_cast<const char*>(call.splits_input ? call.input : call.output);
  const std::string label =
      fmt::format("{} {} {} {} {} {} {}", call.name, call.count, int{call.type},
                  std::min<int>(call.op, ncclNumOps), call.only_sender, call.only_receiver,
                  is_symmetric ? whole - comm.window.data() : 0);
  for (int peer = 0; peer < comm.size && sends(call, comm.rank); ++peer) {
    const char* const block =
        static_cast<const char*>(call.input) + (call.splits_input ? peer * bytes : 0);
    if (receives(call, peer)) comm.send(peer, label, premultiplied(call, {block, bytes}));
  }
  if (!receives(call, comm.rank)) return;
  std::vector<std::string> blocks;
  for (int peer = 0; peer < comm.size; ++peer) {
    if (sends(call, peer)) blocks.push_back(comm.receive(peer, label));
  }
  if (call.reduces) return reduce(call, blocks);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    blocks[i].copy(static_cast<char*>(call.output) + i * bytes, bytes);
  }
}

void check_buffers(const Collective& call) {
  const ncclComm& comm = *call.comm;
  const std::size_t bytes = bytes_of(call.count, call.type);
  const std::size_t in_bytes =
      sends(call, comm.rank) ? bytes * (call.splits_input ? comm.size : 1) : 0;
  const std::size_t out_bytes =
      receives(call, comm.rank) ? bytes * (call.joins_output ? comm.size : 1) : 0;
  const auto* const in = static_cast<const char*>(call.input);
  const auto* const out = static_cast<const char*>(call.output);
  expect(in_bytes == 0 || is_on(comm.device, in, in_bytes),
         "the input is on the communicator's GPU");
  expect(out_bytes == 0 || is_on(comm.device, out, out_bytes),
         "the output is on the communicator's GPU");
  if (in_bytes == 0 || out_bytes == 0 || !overlap(in, in_bytes, out, out_bytes)) return;
  expect(!call.splits_input || !call.joins_output, "an all-to-all is never in place");
  const std::size_t own = comm.rank * bytes;
  expect(in + (call.splits_input ? own : 0) == out + (call.joins_output ? own : 0),
         "buffers overlap only as NCCL's in-place form has it");
}

struct Message {
  char* data;
  std::size_t bytes;
  int peer;
  ncclComm_t comm;
  cudaStream_t stream;
};

struct Group {
  int depth = 0;
  std::vector<Collective> collectives;
  std::vector<Message> sends;
  std::vector<Message> receives;
};

Group& open_group() {
  thread_local Group group;
  return group;
}

ncclResult_t add_message(std::vector<Message>& list, const void* data, std::size_t count,
                         ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
  if (peer < 0 || peer >= comm->size || !is_known(type))
    return fail(ncclInvalidArgument, "bad peer or type");
  expect(open_group().depth > 0, "sends and receives that depend on each other share a group");
  expect(is_on(comm->device, data, bytes_of(count, type)),
         "a message is on the communicator's GPU");
  list.push_back(
      {static_cast<char*>(const_cast<void*>(data)), bytes_of(count, type), peer, comm, stream});
  return ncclSuccess;
}

void launch(const Group& group) {
  for (const Collective& call : group.collectives) call.comm->connect_for(call.name);
  for (const Message& m : group.sends) m.comm->connect_for("send");
  for (const Collective& call : group.collectives)
    enqueue(call.stream, [call] {
      run(call);
      corrupt(call);
    });
  for (const Message& m : group.sends) {
    for (const Message& other : group.receives) {
      expect(!overlap(m.data, m.bytes, other.data, other.bytes),
             "a group does not receive into what it sends");
    }
    enqueue(m.stream, [m] { m.comm->send(m.peer, std::to_string(m.bytes), {m.data, m.bytes}); });
  }
  for (const Message& m : group.receives) {
    enqueue(m.stream,
            [m] { m.comm->receive(m.peer, std::to_string(m.bytes)).copy(m.data, m.bytes); });
  }
}

}  // namespace

ncclResult_t submit(Collective call) {
  const ncclComm& comm = *call.comm;
  const bool scales = call.op >= int{ncclNumOps};
  if (scales) {
    const auto found = comm.scalars.find(call.op);
    expect(found != comm.scalars.end() && found->second.first == call.type,
           "an operator is live, and of its communicator and type");
    call.scalar = found->second.second;
  }
  const bool reduces_float8 = call.reduces && is_float8(call.type);
  if (!is_known(call.type) || std::max(call.only_sender, call.only_receiver) >= comm.size ||
      (reduces_float8 &&
       (setting("STANDIN_SM", 90) < 90 || ((call.op == ncclAvg || scales) && comm.size == 1)))) {
    return fail(ncclInvalidArgument, "bad root, type or operator");
  }
  expect(device_of(call.stream) == comm.device, "the stream is on the communicator's GPU");
  check_buffers(call);
  if (algorithms_for(call).empty())
    return fail(ncclInvalidUsage, "No algorithm/protocol available");
  ncclGroupStart();
  open_group().collectives.push_back(call);
  return ncclGroupEnd();
}

}  // namespace standin

using standin::open_group;
using standin::submit;

ncclResult_t ncclGroupStart() {
  ++open_group().depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  standin::expect(open_group().depth > 0, "a group ends only after it starts");
  if (--open_group().depth > 0) return ncclSuccess;
  const standin::Group group = std::exchange(open_group(), {});
  const auto& messages = group.sends.empty() ? group.receives : group.sends;
  if (group.collectives.empty() && messages.empty()) return ncclSuccess;
  return (messages.empty() ? group.collectives.front().comm : messages.front().comm)
      ->finish([group] { standin::launch(group); });
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t* op, void* scalar, ncclDataType_t datatype,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
  standin::expect(residence == ncclScalarHostImmediate, "a scalar on the host is declared so");
  std::uint64_t bits = 0;
  std::memcpy(&bits, scalar, standin::bytes_of(1, datatype));
  *op = static_cast<ncclRedOp_t>(comm->scalars.empty() ? int{ncclNumOps}
                                                       : comm->scalars.rbegin()->first + 1);
  comm->scalars[*op] = {datatype, bits};
  return ncclSuccess;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
  standin::expect(comm->scalars.erase(op) == 1, "an operator is destroyed once");
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return standin::add_message(open_group().sends, sendbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return standin::add_message(open_group().receives, recvbuff, count, datatype, peer, comm, stream);
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
  return submit({"all_reduce", sendbuff, recvbuff, count, datatype, comm, stream, -1, -1, false,
                 false, true, op});
}

ncclResult_t ncclReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return submit({"reduce", sendbuff, recvbuff, count, datatype, comm, stream, -1, root, false,
                 false, true, op});
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return submit({"reduce_scatter", sendbuff, recvbuff, recvcount, datatype, comm, stream, -1, -1,
                 true, false, true, op});
}

ncclResult_t ncclBroadcast(const void* sendbuff, void* recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
  return submit({"broadcast", sendbuff, recvbuff, count, datatype, comm, stream, root});
}

ncclResult_t ncclAllGather(const void* sendbuff, void* recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
  return submit(
      {"all_gather", sendbuff, recvbuff, sendcount, datatype, comm, stream, -1, -1, false, true});
}
