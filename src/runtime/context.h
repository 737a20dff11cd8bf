#pragma once

#include <functional>
#include <vector>

#include "runtime/device.h"
#include "runtime/object.h"
#include "runtime/svm.h"

namespace tenon::runtime {

class Context : public Counted<Context>, public _cl_context {
public:
  using Listener = std::function<void(const char* message)>;

  // Each device comes once.
  Context(std::vector<Device*> devices, std::vector<cl_context_properties> properties,
          Listener listener);
  ~Context() { on_destruction_.run(); }

  Context& context() { return *this; }
  const std::vector<Device*>& devices() const { return devices_; }
  // One for each memory that the devices have.
  const std::vector<Device*>& roots() const { return roots_; }
  // Whether it is one of the devices, or a part of one.
  bool has(const Device& device) const;
  const std::vector<cl_context_properties>& properties() const { return properties_; }
  DestructorCallbacks& on_destruction() { return on_destruction_; }

  // Tells the application's callback, if it has one.
  void notify(const char* message) const;

  SvmTable& svm() { return svm_; }

  // What at least one of the devices allows.
  uint64_t max_allocation_bytes() const;
  cl_device_svm_capabilities svm_capabilities() const;
  bool has_images() const;
  void require_svm() const;

private:
  std::vector<Device*> devices_;
  std::vector<Device*> roots_;
  std::vector<std::shared_ptr<Device>> held_;
  std::vector<cl_context_properties> properties_;
  Listener listener_;
  DestructorCallbacks on_destruction_;
  SvmTable svm_;
};

} // namespace tenon::runtime
