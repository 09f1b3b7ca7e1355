#include "transports/xla/client.h"

#include <fmt/format.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/environment.h"
#include "base/errors.h"
#include "base/text.h"
#include "transports/xla/element_types.h"

namespace collbench::xla {
namespace {

constexpr std::size_t kMostIdleExecutables = 256;
/// The CPU's plugin silently copies memory that is less aligned.
constexpr std::uintptr_t kSharedAlignment = 64;

/// It must come before the plugin is loaded.
PluginKind set_process_up(PluginKind kind) {
  setenv("TF_CPP_MIN_LOG_LEVEL", "1", 0);
  // XLA aborts where other libraries return an error. An exit gives the watchdog the last word.
  std::signal(SIGABRT, [](int) { std::quick_exit(EXIT_FAILURE); });
  // It would also abort a minute after a rank fails to join a call, whatever --timeout says. Other
  // plugins may not know these flags, which is fatal. XLA_FLAGS may also be the name of a file.
  const std::string own = environment().find("XLA_FLAGS").value_or("");
  if (kind != PluginKind::kCpu || !(trim(own).empty() || trim(own).starts_with("--"))) return kind;
  std::string flags = own;
  for (const char* flag : {"--xla_cpu_collective_call_warn_stuck_timeout_seconds",
                           "--xla_cpu_collective_call_terminate_timeout_seconds"}) {
    if (own.find(flag) == std::string::npos) flags += fmt::format(" {}=1000000000", flag);
  }
  setenv("XLA_FLAGS", std::string(trim(flags)).c_str(), 1);
  return kind;
}

/// A plugin may refuse an option that is another's.
std::vector<PJRT_NamedValue> client_options(PluginKind kind, int ranks) {
  const auto option = [](std::string_view name, NamedValueType type, int value) {
    return PJRT_NamedValue{
        .name = name.data(), .name_size = name.size(), .type = type, .int64_value = value};
  };
  if (kind == PluginKind::kCpu) return {option("cpu_device_count", NamedValueType::kInt64, ranks)};
  if (kind == PluginKind::kGpu) return {option("preallocate", NamedValueType::kBool, 0)};
  return {};
}

// Compile options are a protocol buffer, of which these write the few fields that are needed.
std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string proto_field(std::uint64_t number, std::uint64_t value) {
  return varint(number << 3) + varint(value);
}

std::string proto_field(std::uint64_t number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

}  // namespace

Client::Client(const std::string& file, int ranks)
    : kind_(set_process_up(kind_of_plugin(file))), plugin_(file) {
  plugin_(PJRT_Plugin_Initialize_Args{});
  const std::vector<PJRT_NamedValue> options = client_options(kind_, ranks);
  const auto created = plugin_(
      PJRT_Client_Create_Args{.create_options = options.data(), .num_options = options.size()});
  client_ = {created.client, [this](PJRT_Client* client) {
               plugin_.release(PJRT_Client_Destroy_Args{.client = client});
             }};
  const auto found = plugin_(PJRT_Client_AddressableDevices_Args{.client = client_.get()});
  devices_ = {found.addressable_devices, found.num_addressable_devices};
  if (std::ssize(devices_) < ranks) {
    throw RunError(FailureSource::kDevice,
                   fmt::format("{} has {}, which is too few for {}; lower --ranks", file,
                               counted(devices_.size(), "device"), counted(ranks, "rank")));
  }
  const auto platform = plugin_(PJRT_Client_PlatformName_Args{.client = client_.get()});
  hardware_.assign(platform.platform_name, platform.platform_name_size);
  const auto device =
      plugin_(PJRT_DeviceDescription_Kind_Args{.device_description = description_of(0)});
  if (const std::string_view name(device.device_kind, device.device_kind_size); name != hardware_)
    hardware_ += fmt::format(" ({})", name);
}

PJRT_DeviceDescription* Client::description_of(int rank) const {
  return plugin_(PJRT_Device_GetDescription_Args{.device = devices_[rank]}).device_description;
}

std::string Client::compile_options(const std::vector<int>& ranks) const {
  std::string ids;
  for (const int rank : ranks)
    ids += varint(
        plugin_(PJRT_DeviceDescription_Id_Args{.device_description = description_of(rank)}).id);
  // DeviceAssignmentProto: replica_count, computation_count and computation_devices.
  const std::string assignment =
      proto_field(1, ranks.size()) + proto_field(2, 1) + proto_field(3, proto_field(1, ids));
  // executable_build_options: num_replicas, num_partitions and device_assignment.
  return proto_field(3,
                     proto_field(4, ranks.size()) + proto_field(5, 1) + proto_field(9, assignment));
}

Executable Client::compile(const std::string& program, const std::vector<int>& ranks) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = compiled_.find({program, ranks}); found != compiled_.end())
    return found->second;
  if (compiled_.size() >= kMostIdleExecutables)
    std::erase_if(compiled_, [](const auto& entry) { return entry.second.use_count() == 1; });
  constexpr std::string_view kFormat = "mlir";
  const PJRT_Program source{.code = program.data(),
                            .code_size = program.size(),
                            .format = kFormat.data(),
                            .format_size = kFormat.size()};
  const std::string options = compile_options(ranks);
  const auto made = plugin_(PJRT_Client_Compile_Args{.client = client_.get(),
                                                     .program = &source,
                                                     .compile_options = options.data(),
                                                     .compile_options_size = options.size()});
  const auto destroy = [this](PJRT_LoadedExecutable* executable) {
    plugin_.release(PJRT_LoadedExecutable_Destroy_Args{.executable = executable});
  };
  return compiled_[{program, ranks}] = Executable(made.executable, destroy);
}

bool Client::can_share(const std::byte* data) const {
  return kind_ == PluginKind::kCpu &&
         reinterpret_cast<std::uintptr_t>(data) % kSharedAlignment == 0;
}

Owned<PJRT_Buffer> Client::to_device(int rank, const std::byte* data, DataType dtype,
                                     std::size_t count, bool shares) const {
  const auto length = static_cast<std::int64_t>(count);
  const auto made = plugin_(PJRT_Client_BufferFromHostBuffer_Args{
      .client = client_.get(),
      .data = data,
      .type = element_type_of(dtype).buffer_type,
      .dims = &length,
      .num_dims = 1,
      .host_buffer_semantics = shares ? HostBufferSemantics::kMutableZeroCopy
                                      : HostBufferSemantics::kImmutableOnlyDuringCall,
      .device = devices_[rank]});
  // While a buffer shares memory, this event never comes.
  own(made.done_with_host_buffer).reset();
  Owned<PJRT_Buffer> buffer = own(made.buffer);
  await(own(plugin_(PJRT_Buffer_ReadyEvent_Args{.buffer = made.buffer}).event));
  return buffer;
}

void Client::to_host(std::span<std::byte> host, PJRT_Buffer* buffer) const {
  await(own(plugin_(PJRT_Buffer_ToHostBuffer_Args{
                        .src = buffer, .dst = host.data(), .dst_size = host.size()})
                .event));
}

const void* Client::address_of(PJRT_Buffer* buffer) const {
  return plugin_(PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args{.buffer = buffer})
      .device_memory_ptr;
}

Execution Client::execute(int rank, const Executable& executable,
                          std::span<PJRT_Buffer* const> arguments, std::size_t results,
                          int launch_id) const {
  PJRT_ExecuteOptions options{.launch_id = launch_id};
  std::vector<PJRT_Buffer*> outputs(results);
  PJRT_Buffer* const* const argument_list = arguments.data();
  PJRT_Buffer** const output_list = outputs.data();
  PJRT_Event* done = nullptr;
  plugin_(PJRT_LoadedExecutable_Execute_Args{.executable = executable.get(),
                                             .options = &options,
                                             .argument_lists = &argument_list,
                                             .num_devices = 1,
                                             .num_args = arguments.size(),
                                             .output_lists = &output_list,
                                             .device_complete_events = &done,
                                             .execute_device = devices_[rank]});
  Execution execution{{}, own(done)};
  for (PJRT_Buffer* const output : outputs) execution.results.push_back(own(output));
  return execution;
}

void Client::await(const Owned<PJRT_Event>& event) const {
  plugin_(PJRT_Event_Await_Args{.event = event.get()});
}

Owned<PJRT_Buffer> Client::own(PJRT_Buffer* buffer) const {
  return {buffer,
          [this](PJRT_Buffer* old) { plugin_.release(PJRT_Buffer_Destroy_Args{.buffer = old}); }};
}

Owned<PJRT_Event> Client::own(PJRT_Event* event) const {
  return {event,
          [this](PJRT_Event* old) { plugin_.release(PJRT_Event_Destroy_Args{.event = old}); }};
}

}  // namespace collbench::xla
