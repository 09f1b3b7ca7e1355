#pragma once

// What collbench uses of the PJRT C API, version 0.81, so that the build needs no XLA. A struct has
// the name and fields of its original, and test_xla.py holds them against the real header. Within a
// major version, the table and the structs only grow.

#include <cstddef>
#include <cstdint>

namespace collbench::xla {

constexpr int kMajorVersion = 0;

struct PJRT_Buffer;
struct PJRT_Client;
struct PJRT_Device;
struct PJRT_DeviceDescription;
struct PJRT_Error;
struct PJRT_Event;
struct PJRT_LoadedExecutable;

enum class BufferType : int {
  kS8 = 2,
  kS16 = 3,
  kS32 = 4,
  kS64 = 5,
  kU8 = 6,
  kU16 = 7,
  kU32 = 8,
  kU64 = 9,
  kF16 = 10,
  kF32 = 11,
  kF64 = 12,
  kBF16 = 13,
  kF8E5M2 = 16,
  kF8E4M3FN = 17,
};
enum class HostBufferSemantics : int { kImmutableOnlyDuringCall = 0, kMutableZeroCopy = 3 };
enum class NamedValueType : int { kInt64 = 1, kBool = 4 };

/// The start of every struct.
struct Header {
  std::size_t struct_size = 0;
  void* extension_start = nullptr;
};

/// A function's name, and its place in the table that follows PJRT_Api.
struct Entry {
  const char* name;
  std::size_t index;
};

struct PJRT_Api_Version {
  Header header = {};
  int major_version = 0;
  int minor_version = 0;
};

struct PJRT_Api {
  Header header = {};
  PJRT_Api_Version pjrt_api_version = {};
};

struct PJRT_NamedValue {
  Header header = {sizeof(PJRT_NamedValue)};
  const char* name = nullptr;
  std::size_t name_size = 0;
  NamedValueType type = {};
  std::int64_t int64_value = 0;  ///< Or a bool, in its first byte.
  std::size_t value_size = 1;
};

struct PJRT_Program {
  Header header = {sizeof(PJRT_Program)};
  const char* code = nullptr;
  std::size_t code_size = 0;
  const char* format = nullptr;
  std::size_t format_size = 0;
};

struct PJRT_ExecuteOptions {
  Header header = {sizeof(PJRT_ExecuteOptions)};
  void* unused_before[4] = {};
  int launch_id = 0;
  void* unused_after[7] = {};
};

struct PJRT_Error_Destroy_Args {
  static constexpr Entry kEntry = {"PJRT_Error_Destroy", 0};
  Header header = {};
  PJRT_Error* error = nullptr;
};

struct PJRT_Error_Message_Args {
  static constexpr Entry kEntry = {"PJRT_Error_Message", 1};
  Header header = {};
  const PJRT_Error* error = nullptr;
  const char* message = nullptr;
  std::size_t message_size = 0;
};

struct PJRT_Plugin_Initialize_Args {
  static constexpr Entry kEntry = {"PJRT_Plugin_Initialize", 3};
  Header header = {};
};

struct PJRT_Event_Destroy_Args {
  static constexpr Entry kEntry = {"PJRT_Event_Destroy", 5};
  Header header = {};
  PJRT_Event* event = nullptr;
};

struct PJRT_Event_Await_Args {
  static constexpr Entry kEntry = {"PJRT_Event_Await", 8};
  Header header = {};
  PJRT_Event* event = nullptr;
};

struct PJRT_Client_Create_Args {
  static constexpr Entry kEntry = {"PJRT_Client_Create", 10};
  Header header = {};
  const PJRT_NamedValue* create_options = nullptr;
  std::size_t num_options = 0;
  void* unused_before[4] = {};
  PJRT_Client* client = nullptr;
  void* unused_after[2] = {};
};

struct PJRT_Client_Destroy_Args {
  static constexpr Entry kEntry = {"PJRT_Client_Destroy", 11};
  Header header = {};
  PJRT_Client* client = nullptr;
};

struct PJRT_Client_PlatformName_Args {
  static constexpr Entry kEntry = {"PJRT_Client_PlatformName", 12};
  Header header = {};
  PJRT_Client* client = nullptr;
  const char* platform_name = nullptr;
  std::size_t platform_name_size = 0;
};

struct PJRT_Client_AddressableDevices_Args {
  static constexpr Entry kEntry = {"PJRT_Client_AddressableDevices", 16};
  Header header = {};
  PJRT_Client* client = nullptr;
  PJRT_Device* const* addressable_devices = nullptr;
  std::size_t num_addressable_devices = 0;
};

struct PJRT_Client_Compile_Args {
  static constexpr Entry kEntry = {"PJRT_Client_Compile", 20};
  Header header = {};
  PJRT_Client* client = nullptr;
  const PJRT_Program* program = nullptr;
  const char* compile_options = nullptr;
  std::size_t compile_options_size = 0;
  PJRT_LoadedExecutable* executable = nullptr;
};

struct PJRT_Client_BufferFromHostBuffer_Args {
  static constexpr Entry kEntry = {"PJRT_Client_BufferFromHostBuffer", 22};
  Header header = {};
  PJRT_Client* client = nullptr;
  const void* data = nullptr;
  BufferType type = {};
  const std::int64_t* dims = nullptr;
  std::size_t num_dims = 0;
  void* unused_before[2] = {};
  HostBufferSemantics host_buffer_semantics = {};
  PJRT_Device* device = nullptr;
  void* unused_after[2] = {};
  PJRT_Event* done_with_host_buffer = nullptr;
  PJRT_Buffer* buffer = nullptr;
};

struct PJRT_DeviceDescription_Id_Args {
  static constexpr Entry kEntry = {"PJRT_DeviceDescription_Id", 23};
  Header header = {};
  PJRT_DeviceDescription* device_description = nullptr;
  int id = 0;
};

struct PJRT_DeviceDescription_Kind_Args {
  static constexpr Entry kEntry = {"PJRT_DeviceDescription_Kind", 26};
  Header header = {};
  PJRT_DeviceDescription* device_description = nullptr;
  const char* device_kind = nullptr;
  std::size_t device_kind_size = 0;
};

struct PJRT_Device_GetDescription_Args {
  static constexpr Entry kEntry = {"PJRT_Device_GetDescription", 29};
  Header header = {};
  PJRT_Device* device = nullptr;
  PJRT_DeviceDescription* device_description = nullptr;
};

struct PJRT_LoadedExecutable_Destroy_Args {
  static constexpr Entry kEntry = {"PJRT_LoadedExecutable_Destroy", 50};
  Header header = {};
  PJRT_LoadedExecutable* executable = nullptr;
};

struct PJRT_LoadedExecutable_Execute_Args {
  static constexpr Entry kEntry = {"PJRT_LoadedExecutable_Execute", 55};
  Header header = {};
  PJRT_LoadedExecutable* executable = nullptr;
  PJRT_ExecuteOptions* options = nullptr;
  PJRT_Buffer* const* const* argument_lists = nullptr;
  std::size_t num_devices = 0;
  std::size_t num_args = 0;
  PJRT_Buffer** const* output_lists = nullptr;
  PJRT_Event** device_complete_events = nullptr;
  PJRT_Device* execute_device = nullptr;
};

struct PJRT_Buffer_Destroy_Args {
  static constexpr Entry kEntry = {"PJRT_Buffer_Destroy", 58};
  Header header = {};
  PJRT_Buffer* buffer = nullptr;
};

struct PJRT_Buffer_ToHostBuffer_Args {
  static constexpr Entry kEntry = {"PJRT_Buffer_ToHostBuffer", 70};
  Header header = {};
  PJRT_Buffer* src = nullptr;
  void* host_layout = nullptr;
  void* dst = nullptr;
  std::size_t dst_size = 0;
  PJRT_Event* event = nullptr;
};

struct PJRT_Buffer_ReadyEvent_Args {
  static constexpr Entry kEntry = {"PJRT_Buffer_ReadyEvent", 72};
  Header header = {};
  PJRT_Buffer* buffer = nullptr;
  PJRT_Event* event = nullptr;
};

struct PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args {
  static constexpr Entry kEntry = {"PJRT_Buffer_OpaqueDeviceMemoryDataPointer", 76};
  Header header = {};
  PJRT_Buffer* buffer = nullptr;
  void* device_memory_ptr = nullptr;
};

}  // namespace collbench::xla
