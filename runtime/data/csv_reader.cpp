#include "data/csv_reader.h"

namespace nnc::data {
namespace {

constexpr size_t kMaxCellBytes = size_t{1} << 20;
constexpr size_t kMaxColumns = 1'000'000;
constexpr size_t kPieceBytes = 1024;

constexpr const char* kMisplacedQuote = "a quote is out of place or never closed";
constexpr const char* kLongCell = "a cell is longer than 1 MiB, or a quote is never closed";
constexpr const char* kWideRow = "the row has more than 1000000 cells";

} // namespace

CsvReader::CsvReader(std::string_view text, char separator) : unread_(text) {
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser_, kPieceBytes);
}

CsvReader::~CsvReader() {
  csv_free(&parser_);
}

bool CsvReader::next() {
  width_ = 0;
  emptyRows_.clear();
  while (width_ == 0 && !unread_.empty() && fault_ == nullptr) {
    parseRow();
    if (width_ == 0)
      emptyRows_.push_back({rowLine_, sizes_.size()});
  }
  cells_.resize(sizes_.size());
  const char* start = text_.data();
  for (size_t i = 0; i < sizes_.size(); start += sizes_[i++])
    cells_[i] = {start, sizes_[i]};
  return width_ > 0 && fault_ == nullptr;
}

void CsvReader::parseRow() {
  text_.clear();
  sizes_.clear();
  rowEnded_ = false;
  rowLine_ = linesRead_ + 1;
  while (!rowEnded_ && !unread_.empty() && fault_ == nullptr)
    parsePiece();
  if (!rowEnded_ && fault_ == nullptr && csv_fini(&parser_, onCell, onRowEnd, this) != 0)
    fault_ = kMisplacedQuote;
}

/// A piece stops at the end of a line, so that we know which line each row starts on. It is short,
/// so that a limit is noticed at once.
void CsvReader::parsePiece() {
  std::string_view piece = unread_.substr(0, kPieceBytes);
  for (const char ending : {'\n', '\r'})
    if (const size_t end = piece.find(ending); end != std::string_view::npos)
      piece = piece.substr(0, end + 1);
  unread_.remove_prefix(piece.size());
  if (piece.ends_with('\r') && unread_.starts_with('\n'))
    unread_.remove_prefix(1);
  if (piece.ends_with('\r') || piece.ends_with('\n'))
    ++linesRead_;

  if (csv_parse(&parser_, piece.data(), piece.size(), onCell, onRowEnd, this) != piece.size())
    fault_ = kMisplacedQuote;
  else if (csv_get_buffer_size(&parser_) > kMaxCellBytes + kPieceBytes)
    fault_ = kLongCell;
}

void CsvReader::onCell(void* text, size_t size, void* self) {
  auto& reader = *static_cast<CsvReader*>(self);
  // The parser keeps the spaces within quotes.
  std::string_view cell(static_cast<const char*>(text), size);
  while (cell.starts_with(' '))
    cell.remove_prefix(1);
  while (cell.ends_with(' '))
    cell.remove_suffix(1);

  reader.text_ += cell;
  reader.sizes_.push_back(cell.size());
  if (!cell.empty())
    reader.width_ = reader.sizes_.size();
  if (reader.sizes_.size() > kMaxColumns)
    reader.fault_ = kWideRow;
}

void CsvReader::onRowEnd(int /*terminator*/, void* self) {
  static_cast<CsvReader*>(self)->rowEnded_ = true;
}

} // namespace nnc::data
