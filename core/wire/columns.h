#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// A kernel trace's records are 64 bytes each, and most of a record's bytes are as in the one
// before. With each of the 64 in a column of its own, a trace compresses better, and in a third of
// the time.
namespace perfowl::wire {

// The kind of a side log's record that is a DTX message body, in columns, as one zstd frame.
inline constexpr uint8_t kCompressedColumns = 253;

// Takes each whole 1,024 of `bytes` as 16 rows of 64, and gives the first byte of every row, then
// the second, and so on, and last the bytes that are left over. `out` is resized to fit.
void ToColumns(std::string_view bytes, std::string& out);
std::string FromColumns(std::string_view columns);

}  // namespace perfowl::wire
