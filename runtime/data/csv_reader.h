#pragma once

#include <csv.h>
#include <span>
#include <string>
#include <vector>

namespace nnc::data {

/// Splits CSV text into rows of cells without their quotes and surrounding spaces.
class CsvReader {
public:
  CsvReader(std::string_view text, char separator);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  /// Moves to the next row with content. False at the end, or at a fault.
  bool next();

  struct EmptyRow {
    size_t line;
    size_t cells;
  };
  /// Those that `next` has just passed over.
  std::span<const EmptyRow> emptyRows() const { return emptyRows_; }
  /// What is wrong with the row, or null.
  const char* fault() const { return fault_; }

  /// Valid until the next row.
  std::span<const std::string_view> cells() const { return cells_; }
  /// The number of cells up to the last one with content.
  size_t width() const { return width_; }
  /// Where the row starts, counting from 1.
  size_t line() const { return rowLine_; }

private:
  static void onCell(void* text, size_t size, void* self);
  static void onRowEnd(int terminator, void* self);
  void parseRow();
  void parsePiece();

  csv_parser parser_{};
  std::string_view unread_;
  std::string text_; ///< The row's cells, end to end.
  std::vector<size_t> sizes_;
  std::vector<std::string_view> cells_;
  std::vector<EmptyRow> emptyRows_;
  size_t width_ = 0;
  size_t linesRead_ = 0;
  size_t rowLine_ = 0;
  bool rowEnded_ = false;
  const char* fault_ = nullptr;
};

} // namespace nnc::data
