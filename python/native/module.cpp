// dnamamba.lib._native. The package's Python files are its interface, and lib/_native.pyi has its types.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#ifdef DNAMAMBA_WITH_MIMALLOC
#include "io/base/allocator.hpp"
#endif

#include <mutex>
#include <utility>

#include "io/base/error.hpp"
#include "io/base/log.hpp"
#include "kernels/out_of_memory.hpp"
#include "pipelines/core/failure.hpp"
#include "python/native/columns.hpp"
#include "python/native/jobs.hpp"

namespace dnamamba::python {
namespace {

std::mutex log_mutex;
std::vector<std::pair<std::string, bool>> logged;

void keep_message(std::string message, bool is_warning) {
  const std::scoped_lock lock(log_mutex);
  logged.emplace_back(std::move(message), is_warning);
}

nb::list take_messages() {
  decltype(logged) taken;
  {
    const std::scoped_lock lock(log_mutex);
    taken.swap(logged);
  }
  nb::list messages;
  for (const auto& [message, is_warning] : taken) messages.append(nb::make_tuple(to_str(message), is_warning));
  return messages;
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](PyObject* type, const std::exception& failure) {
    PyErr_SetObject(type, to_str(pipelines::describe_failure(failure).message).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const HostMemoryError& failure) {
    raise(PyExc_MemoryError, failure);
  } catch (const kernels::OutOfGpuMemory& failure) {
    raise(PyExc_MemoryError, failure);
  } catch (const Error& failure) {
    raise(PyExc_ValueError, failure);
  }
}

std::string text_of(nb::handle item) {
  if (nb::isinstance<nb::str>(item)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(item.ptr(), &size);
    if (text == nullptr) throw nb::python_error();
    return {text, static_cast<size_t>(size)};
  }
  if (!nb::isinstance<nb::bytes>(item))
    throw nb::type_error((std::string("a sequence must be str or bytes, not ") + nb::inst_name(item).c_str()).c_str());
  const auto bytes = nb::borrow<nb::bytes>(item);
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> texts_of(const nb::list& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const nb::handle item : items) texts.push_back(text_of(item));
  return texts;
}

Request make_request(const nb::list& files, const nb::list& sequences, const nb::list& ids, const nb::bytes& reference,
                     pipelines::StrandChoice strand, Count context, Count window) {
  return {{.inputs = texts_of(files), .reference = text_of(reference), .reading = {strand, context}, .window = window},
          texts_of(sequences),
          texts_of(ids)};
}

std::unique_ptr<OpenModel> open(const nb::bytes& name, const std::string& device,
                                std::optional<pipelines::Precision> precision, Count threads, Count max_gpu_memory) {
  return std::make_unique<OpenModel>(text_of(name),
                                     pipelines::CommonOptions{device, precision, max_gpu_memory, threads});
}

void bind_choices(nb::module_& module) {
  using pipelines::PoolChoice;
  using pipelines::Precision;
  using pipelines::StrandChoice;
  nb::enum_<Precision>(module, "Precision")
      .value("fp32", Precision::fp32)
      .value("bf16", Precision::bf16)
      .value("int16", Precision::int16);
  nb::enum_<StrandChoice>(module, "Strand")
      .value("auto", StrandChoice::from_model)
      .value("forward", StrandChoice::forward)
      .value("both", StrandChoice::both);
  nb::enum_<PoolChoice>(module, "Pool")
      .value("mean", PoolChoice::mean)
      .value("last", PoolChoice::last)
      .value("none", PoolChoice::none);
}

void bind_model(nb::module_& module) {
  nb::class_<OpenModel>(module, "OpenModel")
      .def("card", [](const OpenModel& model) { return io::json_text(model.session().card().to_json()); })
      .def("width", [](const OpenModel& model) { return model.session().model().config.width; })
      .def("device", [](const OpenModel& model) { return model.session().runtime().describe(); })
      .def("embed", embed)
      .def("classify", classify)
      .def("score", score)
      .def("score_variants", score_variants)
      .def("annotate", annotate)
      .def("tracks", tracks)
      .def("explain", explain)
      .def("generate", generate);
  module.def("open", open);
}

}  // namespace

NB_MODULE(_native, module) {
#ifdef DNAMAMBA_WITH_MIMALLOC
  io::keep_freed_memory();
#endif
  // A model in a global may outlive the module.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  io::set_log_sink(keep_message);
  module.attr("version") = DNAMAMBA_VERSION;
  module.def("take_messages", take_messages);
  bind_choices(module);
  const nb::class_<Request> request(module, "Request");
  module.def("make_request", make_request);
  bind_model(module);
}

}  // namespace dnamamba::python
