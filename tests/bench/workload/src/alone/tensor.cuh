// The one header that an extension of a tensor framework includes. Like PyTorch's, it brings in
// much of the standard library and of libcu++, and far more inline code than any one source uses.
#pragma once

#include "work/common.cuh"

#include <algorithm>
#include <any>
#include <chrono>
#include <complex>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/limits>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <random>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#define TENSOR_CHECK(condition, ...)                                                               \
    ((condition) ? void() : work::raise(__func__, __FILE__, __LINE__, work::join(__VA_ARGS__)))

#define TENSOR_CASE(type, Name, ...)                                                               \
    case type: {                                                                                   \
        using Number = Name;                                                                       \
        return __VA_ARGS__();                                                                      \
    }

// Calls a lambda in which `Number` is the C++ type for `type`.
#define TENSOR_DISPATCH(type, name, ...)                                                           \
    [&] {                                                                                          \
        switch (type) {                                                                            \
            TENSOR_CASE(work::Type::f32, float, __VA_ARGS__)                                       \
            TENSOR_CASE(work::Type::f16, __half, __VA_ARGS__)                                      \
        default:                                                                                   \
            TENSOR_CHECK(false, name, " does not take the type ", int(type));                      \
        }                                                                                          \
    }()

namespace work {

template <typename... Parts> std::string join(const Parts &...parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

[[noreturn]] inline void raise(const char *function, const char *file, int line,
                               const std::string &message) {
    throw std::runtime_error(join(file, ':', line, ": ", function, ": ", message));
}

using Shape = std::vector<long>;

// A view of device memory, which its copies share.
class Tensor {
  public:
    Tensor(Type type, void *data, Shape shape)
        : state(std::make_shared<State>(State{type, data, std::move(shape)})) {
    }

    Type type() const {
        return state->type;
    }
    const Shape &shape() const {
        return state->shape;
    }
    template <typename Number> Number *data() const {
        return static_cast<Number *>(state->data);
    }

    long size(size_t axis) const {
        TENSOR_CHECK(axis < shape().size(), "there is no axis ", axis);
        return shape()[axis];
    }

    long count() const {
        return std::accumulate(shape().begin(), shape().end(), 1L, std::multiplies<>());
    }

  private:
    struct State {
        Type type;
        void *data;
        Shape shape;
    };
    std::shared_ptr<State> state;
};

// Operators are also called by name, with their arguments on a stack, as an interpreter needs.
using Value = std::variant<std::monostate, bool, long, double, std::complex<double>, std::string,
                           Shape, Tensor, std::vector<Tensor>>;
using Stack = std::vector<Value>;

inline std::unordered_map<std::string, std::function<Value(Stack &)>> &operators() {
    static std::unordered_map<std::string, std::function<Value(Stack &)>> table;
    return table;
}

template <typename Result, typename... Arguments>
Result call(const char *name, const Arguments &...arguments) {
    auto found = operators().find(name);
    TENSOR_CHECK(found != operators().end(), "there is no operator ", name);
    Stack stack{Value(arguments)...};
    return std::get<Result>(found->second(stack));
}

inline Tensor add(const Tensor &a, const Tensor &b, double factor) {
    return call<Tensor>("add", a, b, factor);
}

inline Tensor reshape(const Tensor &a, const Shape &shape) {
    return call<Tensor>("reshape", a, shape);
}

inline Tensor concatenate(const std::vector<Tensor> &parts, long axis) {
    return call<Tensor>("concatenate", parts, axis);
}

inline std::vector<Tensor> split(const Tensor &a, const Shape &sizes, long axis) {
    return call<std::vector<Tensor>>("split", a, sizes, axis);
}

inline std::future<Tensor> load(const std::string &path) {
    return std::async([path] { return call<Tensor>("load", path); });
}

} // namespace work
