#include "runtime/file_format.h"

#include "runtime/error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

namespace nnc::runtime {
namespace {

using namespace std::string_view_literals;

struct Format {
  const char* description;
  /// Without one, the message says what the role calls for.
  const char* remedy = nullptr;
  std::optional<FileRole> role = std::nullopt;
};

struct Signature {
  std::string_view bytes;
  Format format;
  size_t offset = 0;
};

constexpr const char* kDownloadAgain = "if it was downloaded, the download failed";
constexpr const char* kUnpack = "unpack it first";
constexpr const char* kConvert = "convert it to PNG or JPEG";
constexpr Format kPickle{"a Python pickle, such as an old PyTorch file"};
constexpr Format kUtf16{"UTF-16 text", "save it as UTF-8"};

/// Each is long enough that no CSV header or program starts with it.
constexpr Signature kSignatures[] = {
    {"version https://git-lfs", {"a Git LFS pointer", "fetch the real file with `git lfs pull`"}},
    {"\x93NUMPY", {"a NumPy array", nullptr, FileRole::Data}},
    {"\x89PNG", {"a PNG image", nullptr, FileRole::Data}},
    {"\xff\xd8\xff", {"a JPEG image", nullptr, FileRole::Data}},
    {"\x80\x02", kPickle},
    {"\x80\x03", kPickle},
    {"\x80\x04", kPickle},
    {"\x80\x05", kPickle},
    {"\x89HDF", {"an HDF5 file"}},
    {"GGUF\x03", {"a GGUF file"}},
    {"PAR1\x15", {"a Parquet file"}},
    {"\xd0\xcf\x11\xe0", {"an Excel workbook or another Office file"}},
    {"{\"", {"JSON text"}},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
    {"\x1f\x8b", {"compressed with gzip", kUnpack}},
    {"1AY&SY", {"compressed with bzip2", kUnpack}, 4},
    {"\xfd\x37zXZ", {"compressed with xz", kUnpack}},
    {"\x28\xb5\x2f\xfd", {"compressed with zstd", kUnpack}},
    {"ustar\0"sv, {"a tar archive", kUnpack}, 257},
    {"ustar  \0"sv, {"a tar archive", kUnpack}, 257},
    {"GIF89a", {"a GIF image", kConvert}},
    {"GIF87a", {"a GIF image", kConvert}},
    {"WEBPVP8", {"a WebP image", kConvert}, 8},
    {"ftypheic", {"a HEIC image", kConvert}, 4},
    {"ftypavif", {"an AVIF image", kConvert}, 4},
    {"II*\0"sv, {"a TIFF image", kConvert}},
};

/// Told apart by the name of the first member.
Format zipFormat(std::string_view bytes) {
  const auto mentions = [&](const char* name) { return bytes.find(name) != bytes.npos; };
  if (mentions("data.pkl"))
    return {"a PyTorch file (.pt)"};
  if (mentions(".npy"))
    return {"a NumPy archive (.npz)"};
  if (mentions("[Content_Types]") || mentions("docProps/") || mentions("xl/"))
    return {"an Excel workbook or another Office file"};
  return {"a zip archive", kUnpack};
}

bool isWebPage(std::string_view bytes) {
  bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf")));
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::any_of(std::array{"<!doctype"sv, "<html"sv, "<?xml"sv}, [&](auto tag) {
    return std::ranges::equal(bytes.substr(0, tag.size()), tag, {}, lower);
  });
}

/// The length of a header, in eight bytes, and then a JSON object.
bool isSafetensors(std::string_view bytes) {
  return bytes.size() > 8 && bytes.substr(4, 5) == "\0\0\0\0{"sv;
}

std::optional<Format> recognize(std::string_view bytes) {
  if (bytes.empty())
    return Format{"empty", kDownloadAgain};
  if (bytes.size() == kFormatBytes && bytes.find_first_not_of('\0') == bytes.npos)
    return Format{"blank at the start", kDownloadAgain};
  // This comes first, because a header's length may look like any short signature.
  if (isSafetensors(bytes))
    return Format{"a safetensors file of weights", nullptr, FileRole::Weights};
  if (bytes.starts_with("PK\x03\x04"))
    return zipFormat(bytes);
  if (isWebPage(bytes))
    return Format{"a web page", kDownloadAgain};
  for (const auto& [signature, format, offset] : kSignatures)
    if (offset < bytes.size() && bytes.substr(offset).starts_with(signature))
      return format;
  return std::nullopt;
}

const char* whatServes(FileRole role) {
  if (role == FileRole::Model)
    return "a model is a .net file, or ONNX as torch.onnx.export writes it";
  if (role == FileRole::Weights)
    return "weights are safetensors, as safetensors.torch.save_file writes them";
  return "data is .npy as numpy.save writes it, IDX, CSV, PNG or JPEG";
}

} // namespace

void refuseForeignFile(const std::string& path, std::string_view bytes, FileRole role) {
  const std::optional<Format> format = recognize(bytes.substr(0, kFormatBytes));
  if (format && format->role != role)
    raise(NNC_ERROR_FILE, path, " is ", format->description, "; ",
          format->remedy != nullptr ? format->remedy : whatServes(role));
}

void failCutOff(const std::string& path, std::string_view evidence) {
  raise(NNC_ERROR_FILE, path, " is cut off, perhaps by an unfinished download: ", evidence);
}

} // namespace nnc::runtime
