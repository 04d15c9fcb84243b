#include "core/wire/columns.h"

#include <array>
#include <cstring>

namespace perfowl::wire {
namespace {

constexpr size_t kWidth = 64;
constexpr size_t kSide = 16;
using Tile = std::array<char, kSide * kSide>;

void Riffle(const Tile& in, Tile& out) {
  constexpr size_t kHalf = sizeof(Tile) / 2;
  for (size_t i = 0; i < kHalf; ++i) {
    out[2 * i] = in[i];
    out[2 * i + 1] = in[kHalf + i];
  }
}

// Four riffles transpose a tile, and compilers make vector instructions of them.
void TransposeTile(const char* in, size_t in_stride, char* out, size_t out_stride) {
  Tile even;
  Tile odd;
  for (size_t row = 0; row < kSide; ++row) {
    std::memcpy(&even[row * kSide], in + row * in_stride, kSide);
  }
  for (int twice = 0; twice < 2; ++twice) {
    Riffle(even, odd);
    Riffle(odd, even);
  }
  for (size_t row = 0; row < kSide; ++row) {
    std::memcpy(out + row * out_stride, &even[row * kSide], kSide);
  }
}

// `out` has the size of `in`. Bytes beyond the rows are copied as they are.
void Transpose(std::string_view in, size_t rows, size_t columns, std::string& out) {
  for (size_t row = 0; row < rows; row += kSide) {
    for (size_t column = 0; column < columns; column += kSide) {
      TransposeTile(&in[row * columns + column], columns, &out[column * rows + row], rows);
    }
  }
  in.copy(&out[rows * columns], std::string::npos, rows * columns);
}

size_t RowsOf(std::string_view bytes) { return bytes.size() / kWidth / kSide * kSide; }

}  // namespace

void ToColumns(std::string_view bytes, std::string& out) {
  out.resize(bytes.size());
  Transpose(bytes, RowsOf(bytes), kWidth, out);
}

std::string FromColumns(std::string_view columns) {
  std::string bytes(columns.size(), '\0');
  Transpose(columns, kWidth, RowsOf(columns), bytes);
  return bytes;
}

}  // namespace perfowl::wire
