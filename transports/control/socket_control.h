#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file_descriptor.h"
#include "transports/control/control.h"

namespace collbench {

/// Processes joined to process 0 by connected stream sockets.
class SocketControl : public StarControl {
 public:
  /// Process 0 has a socket to each other process, in order. The others have one, to process 0.
  SocketControl(int index, int size, std::vector<FileDescriptor> sockets);
  ~SocketControl() override;

  int index() const override { return index_; }
  int size() const override { return size_; }
  std::string local_address() const override;

 private:
  void send_to(int process, const std::string& message) override;
  std::string receive_from(int process) override;

  struct Sockets;
  int index_;
  int size_;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace collbench
