#include "data/file.h"

#include "data/error.h"
#include "data/spool.h"
#include "runtime/file_format.h"
#include "runtime/files.h"

#include <unicode/ucnv.h>
#include <vector>
#include <zlib.h>

namespace nnc::data {
namespace {

using namespace std::string_view_literals;

constexpr std::pair<std::string_view, Format> kSignatures[] = {
    {"\x93NUMPY", Format::Npy}, {"\x89PNG", Format::Png}, {"\xff\xd8\xff", Format::Jpeg}};

/// Text has no signature, so all else is taken for CSV.
Format formatOf(std::string_view bytes) {
  for (const auto& [signature, format] : kSignatures)
    if (bytes.starts_with(signature))
      return format;
  const bool isIdx = bytes.starts_with("\0\0"sv) && bytes.size() > 2 && bytes[2] != '\0';
  return isIdx ? Format::Idx : Format::Csv;
}

void refuseOtherFormats(const File& file) {
  if (file.bytes.starts_with("\xff\xfe") || file.bytes.starts_with("\xfe\xff"))
    fail("{} is UTF-16 text; save it as UTF-8, or add --encoding utf-16", file.path);
  runtime::refuseForeignFile(file.path, file.bytes, runtime::FileRole::Data);
  if (file.format == Format::Csv && file.bytes.substr(0, 1024).find('\0') != std::string_view::npos)
    fail("{} has NUL bytes, so it is not CSV, and it is not .npy, IDX, PNG or JPEG", file.path);
}

File convertedToUtf8(const File& file, const std::string& encoding) {
  constexpr size_t kMaxBytes = size_t{512} << 20;
  constexpr size_t kMaxGrowth = 3;
  if (file.bytes.size() > kMaxBytes)
    fail("{} is larger than the 512 MiB that --encoding takes; convert it with iconv", file.path);
  const auto text = std::make_shared<std::string>(kMaxGrowth * file.bytes.size(), '\0');
  UErrorCode status = U_ZERO_ERROR;
  text->resize(static_cast<size_t>(
      ucnv_convert("UTF-8", encoding.c_str(), text->data(), static_cast<int32_t>(text->size()),
                   file.bytes.data(), static_cast<int32_t>(file.bytes.size()), &status)));
  if (U_FAILURE(status))
    fail("cannot read {} with --encoding {}; it takes names such as windows-1252, shift_jis and "
         "utf-16",
         file.path, encoding);
  return {file.path, file.format, *text, text};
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

File openFile(const std::string& path, const std::string& encoding) {
  File file = load(path);
  if (file.bytes.starts_with("\x1f\x8b"))
    file = decompress(path);
  file.format = formatOf(file.bytes);
  if (file.format == Format::Csv && !encoding.empty())
    file = convertedToUtf8(file, encoding);
  refuseOtherFormats(file);
  return file;
}

} // namespace nnc::data
