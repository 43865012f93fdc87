#include "data/file.h"

#include "data/error.h"
#include "data/spool.h"
#include "runtime/file_format.h"
#include "runtime/files.h"

#include <vector>
#include <zlib.h>

namespace nnc::data {
namespace {

using namespace std::string_view_literals;

constexpr std::pair<std::string_view, Format> kSignatures[] = {
    {"\x93NUMPY", Format::Npy}, {"\x89PNG", Format::Png}, {"\xff\xd8\xff", Format::Jpeg}};

Format formatOf(const File& file) {
  runtime::refuseForeignFile(file.path, file.bytes, runtime::FileRole::Data);
  for (const auto& [signature, format] : kSignatures)
    if (file.bytes.starts_with(signature))
      return format;
  if (file.bytes.starts_with("\0\0"sv) && file.bytes.size() > 2 && file.bytes[2] != '\0')
    return Format::Idx;
  if (file.bytes.substr(0, 1024).find('\0') != std::string_view::npos)
    fail("{} has NUL bytes, so it is not CSV, and it is not .npy, IDX, PNG or JPEG", file.path);
  return Format::Csv;
}

/// Small files are copied, which is faster and frees the user to replace them during training.
File load(const std::string& path) {
  constexpr size_t kMaxCopiedBytes = size_t{64} << 20;
  if (const runtime::InputFile input(path); input.size() <= kMaxCopiedBytes) {
    const auto copy = std::make_shared<std::string>(input.read(0, input.size()));
    return {.path = path, .bytes = *copy, .storage = copy};
  }
  const auto mapped = std::make_shared<runtime::MappedFile>(path);
  return {.path = path, .bytes = mapped->bytes(), .storage = mapped, .mapping = mapped.get()};
}

File decompress(const std::string& path) {
  constexpr size_t kAlwaysAllowedBytes = size_t{1} << 30;
  constexpr size_t kMaxExpansion = 200;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzopen(path.c_str(), "rbe"), gzclose);
  if (!stream)
    fail("cannot read {}", path);
  const auto spool = std::make_shared<Spool>();
  std::vector<char> buffer(size_t{1} << 18);
  while (const size_t size = gzfread(buffer.data(), 1, buffer.size(), stream.get())) {
    spool->append(buffer.data(), size);
    if (spool->size() > kAlwaysAllowedBytes &&
        spool->size() / kMaxExpansion > static_cast<size_t>(gzoffset(stream.get())))
      fail("{} unpacks to over 1 GiB and over {} times its size; if that is right, unpack it "
           "with gunzip",
           path, kMaxExpansion);
  }

  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status == Z_BUF_ERROR)
    runtime::failCutOff(path, "its gzip stream has no end");
  if (status != Z_OK)
    fail("{} is a damaged gzip file", path);
  return {.path = path, .bytes = spool->map(), .storage = spool};
}

} // namespace

void File::requireUnchanged() const {
  if (mapping != nullptr)
    mapping->requireUnchanged();
}

File openFile(const std::string& path) {
  File file = load(path);
  if (file.bytes.starts_with("\x1f\x8b"))
    file = decompress(path);
  file.format = formatOf(file);
  return file;
}

} // namespace nnc::data
