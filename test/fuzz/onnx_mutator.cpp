// Changes an ONNX model one field at a time. Nearly any change to its bytes would be refused by
// protobuf, and never reach the importer.

#include <onnx/onnx_pb.h>

#include <array>
#include <cstring>
#include <limits>
#include <random>

namespace nnc::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr auto kEdgeIntegers = std::to_array<int64_t>(
    {16, 17, 1000, 1 << 16, 1 << 20, 1 << 24, INT32_MAX, int64_t{1} << 32, INT64_MAX, INT64_MIN});
constexpr auto kEdgeFloats = std::to_array<float>({0, -1, 0.5F, 1.5F, 2, 1e-9F, 1e6F, 1e30F,
                                                   std::numeric_limits<float>::infinity(),
                                                   std::numeric_limits<float>::quiet_NaN()});

/// A field that is set, or one item of a repeated one.
struct Place {
  Message* message;
  const FieldDescriptor* field;
  int item;
};

class Mutator {
public:
  Mutator(Message& model, unsigned seed) : random_(seed) { collect(model); }

  void mutate() {
    if (places_.empty())
      return;
    const Place place = anyOf(places_);
    const bool isMessage = place.field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    if (below(isMessage ? 2 : 8) == 0)
      remove(place);
    else
      change(place, place.field->is_repeated() && below(6) == 0);
  }

private:
  size_t below(size_t bound) { return random_() % bound; }

  template <typename Items>
  Items::value_type anyOf(const Items& items) {
    return items[below(items.size())];
  }

  void collect(Message& message) {
    const auto& fields = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    fields.ListFields(message, &present);
    for (const FieldDescriptor* field : present) {
      const bool repeats = field->is_repeated();
      for (int item = 0; item < (repeats ? fields.FieldSize(message, field) : 1); ++item) {
        places_.push_back({&message, field, item});
        if (field->type() == FieldDescriptor::TYPE_MESSAGE)
          collect(repeats ? *fields.MutableRepeatedMessage(&message, field, item)
                          : *fields.MutableMessage(&message, field));
      }
    }
  }

  static void remove(const Place& place) {
    const auto& [message, field, item] = place;
    const auto& fields = *message->GetReflection();
    if (!field->is_repeated())
      return fields.ClearField(message, field);
    for (int next = item + 1; next < fields.FieldSize(*message, field); ++next)
      fields.SwapElements(message, field, next - 1, next);
    fields.RemoveLast(message, field);
  }

  /// With `append`, the new value becomes a further item.
  void change(const Place& place, bool append) {
    using google::protobuf::Reflection;
    const auto store = [&](const auto& value, auto set, auto setItem, auto add) {
      const Reflection* fields = place.message->GetReflection();
      if (append)
        (fields->*add)(place.message, place.field, value);
      else if (place.field->is_repeated())
        (fields->*setItem)(place.message, place.field, place.item, value);
      else
        (fields->*set)(place.message, place.field, value);
    };
    switch (place.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return store(static_cast<int32_t>(below(14)), &Reflection::SetInt32,
                   &Reflection::SetRepeatedInt32, &Reflection::AddInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return store(anyInteger(), &Reflection::SetInt64, &Reflection::SetRepeatedInt64,
                   &Reflection::AddInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return store(anyOf(kEdgeFloats), &Reflection::SetFloat, &Reflection::SetRepeatedFloat,
                   &Reflection::AddFloat);
    case FieldDescriptor::CPPTYPE_STRING:
      return store(otherText(place), &Reflection::SetString, &Reflection::SetRepeatedString,
                   &Reflection::AddString);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return duplicate(place);
    default:
      return;
    }
  }

  static void duplicate(const Place& place) {
    const auto& [message, field, item] = place;
    const auto& fields = *message->GetReflection();
    if (field->is_repeated())
      fields.AddMessage(message, field)->CopyFrom(fields.GetRepeatedMessage(*message, field, item));
  }

  int64_t anyInteger() {
    if (below(3) != 0)
      return static_cast<int64_t>(below(10)) - 2;
    const int64_t edge = anyOf(kEdgeIntegers);
    return edge > 0 && below(4) == 0 ? -edge : edge;
  }

  static std::string textAt(const Place& place) {
    const auto& [message, field, item] = place;
    const auto& fields = *message->GetReflection();
    return field->is_repeated() ? fields.GetRepeatedString(*message, field, item)
                                : fields.GetString(*message, field);
  }

  /// A tensor's bytes with one element changed; else text from elsewhere, which rewires the graph.
  std::string otherText(const Place& place) {
    if (place.field->name() == "raw_data") {
      const auto& tensor = dynamic_cast<const onnx::TensorProto&>(*place.message);
      return tensor.data_type() == onnx::TensorProto::INT64
                 ? withElement(tensor.raw_data(), anyInteger())
                 : withElement(tensor.raw_data(), anyOf(kEdgeFloats));
    }
    std::vector<Place> texts = places_;
    std::erase_if(texts, [&](const Place& other) {
      return other.field->type() != place.field->type() ||
             (other.field->name() == "op_type") != (place.field->name() == "op_type");
    });
    return textAt(anyOf(texts));
  }

  template <typename Element>
  std::string withElement(std::string bytes, Element element) {
    if (const size_t count = bytes.size() / sizeof element; count > 0)
      std::memcpy(&bytes[below(count) * sizeof element], &element, sizeof element);
    return bytes;
  }

  std::minstd_rand random_;
  std::vector<Place> places_;
};

/// 0 if the model does not fit.
size_t write(const onnx::ModelProto& model, uint8_t* data, size_t capacity) {
  return model.SerializeToArray(data, static_cast<int>(capacity)) ? model.ByteSizeLong() : 0;
}

} // namespace
} // namespace nnc::fuzz

// NOLINTBEGIN(readability-identifier-naming)

/// Weak, since an ordinary build has no libFuzzer.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  onnx::ModelProto model;
  if (seed % 5 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, capacity);
  nnc::fuzz::Mutator(model, seed).mutate();
  return nnc::fuzz::write(model, data, capacity);
}

/// Puts the second model's nodes after the first's, reading the first's last result.
extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t firstSize,
                                            const uint8_t* second, size_t secondSize, uint8_t* data,
                                            size_t capacity, unsigned /*seed*/) {
  onnx::ModelProto model;
  onnx::ModelProto other;
  if (!model.ParseFromArray(first, static_cast<int>(firstSize)) ||
      !other.ParseFromArray(second, static_cast<int>(secondSize)) ||
      model.graph().output().empty() || other.graph().node().empty() ||
      other.graph().node(0).input().empty())
    return 0;
  onnx::GraphProto& rest = *other.mutable_graph();
  rest.mutable_node(0)->set_input(0, model.graph().output(0).name());
  rest.clear_input();
  model.mutable_graph()->clear_output();
  model.mutable_graph()->MergeFrom(rest);
  return nnc::fuzz::write(model, data, capacity);
}

// NOLINTEND(readability-identifier-naming)
