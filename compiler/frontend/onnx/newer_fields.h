#pragma once

#include <string>
#include <vector>

namespace google::protobuf {
class MessageLite;
} // namespace google::protobuf

namespace nnc::onnx {

/// The bytes of each string or message in the field of that number, which the ONNX library may be
/// too old to know. It copies the whole message.
std::vector<std::string> fieldNumbered(const google::protobuf::MessageLite& message, int number);

} // namespace nnc::onnx
