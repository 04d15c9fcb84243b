#include <algorithm>

#include "absl/strings/str_format.h"
#include "clients/gate/verdict_files.h"
#include "clients/gate/wording.h"
#include "core/base/escape.h"
#include "proto/json/printer.h"

namespace perfowl {
namespace {

size_t Characters(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

// The last column is a sentence, which goes on a line of its own below its row.
std::string Columns(gate::Table table) {
  if (table.size() == 1) return "";
  table.front().back().clear();
  std::vector<size_t> widths(table.front().size() - 1);
  for (auto& row : table) {
    for (std::string& cell : row) cell = Printable(cell);
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], Characters(row[i]));
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i + 1 < widths.size(); ++i) {
      text += row[i] + std::string(widths[i] - Characters(row[i]) + 2, ' ');
    }
    text += row[widths.size() - 1] + "\n";
    if (!row.back().empty() && row.back() != gate::kAsAbove) text += "    " + row.back() + "\n";
  }
  return text + "\n";
}

std::string Ending(v1::Verdict verdict, bool simulated) {
  std::string text = simulated ? absl::StrFormat("%s\n", gate::kSimulatedNote) : "";
  if (verdict != v1::VERDICT_UNSPECIFIED) text += "Verdict: " + WordOf(verdict) + "\n";
  return text;
}

}  // namespace

std::string ToText(const v1::CheckSessionsResponse& check) {
  return Columns(gate::ResultTable(check.results())) + Ending(check.verdict(), check.simulated());
}

std::string ToText(const v1::CompareSessionsResponse& comparison) {
  std::vector<const v1::Change*> changes;
  for (const v1::Change& change : comparison.changes()) changes.push_back(&change);
  std::string text =
      Columns(gate::ChangeTable(changes)) + Columns(gate::ResultTable(comparison.results()));
  absl::StrAppendFormat(&text, "Runs: %d as the base, and %d against them.\n",
                        comparison.base_size(), comparison.against_size());
  for (const std::string& mismatch : comparison.mismatches()) text += Printable(mismatch) + "\n";
  return text + Ending(comparison.verdict(), comparison.simulated());
}

}  // namespace perfowl
