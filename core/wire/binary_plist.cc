#include "core/wire/binary_plist.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/base/error.h"

namespace perfowl::wire {
namespace {

using Node = BinaryPlist::Node;
using Type = BinaryPlist::Type;

constexpr std::string_view kMagic = "bplist00";
constexpr size_t kTrailerSize = 32;

// An object's weight is about what it takes to print it: this much, plus its text or data.
constexpr uint32_t kObjectWeight = 8;

// One depth-first pass that visits each collection once and remembers what it expands to.
class Checker {
 public:
  Checker(const BinaryPlist& plist, size_t bytes)
      : plist_(plist),
        max_weight_(std::min<uint64_t>((16 << 20) + 64 * uint64_t{bytes}, 1 << 30)),
        seen_(plist.object_count()) {}

  const char* Fault(uint64_t root) {
    Visit(root, false, 0);
    return fault_;
  }

 private:
  struct Extent {
    uint32_t weight;
    int32_t height;
  };
  // Heavier than any limit, so that a fault ends every collection around it.
  static constexpr Extent kFault{UINT32_MAX, 0};
  // An instance's class description lies one level below it.
  static constexpr int kMaxHeight = kMaxArchiveDepth + 1;
  static constexpr char kTooDeep[] = "is nested more than 64 deep";

  // The first fault is the one that is told.
  Extent Fail(const char* fault) {
    if (fault_ == nullptr) fault_ = fault;
    return kFault;
  }

  // What the object at `reference` expands to, as a member of its parent. kFault if it is unsound.
  [[gnu::always_inline]] Extent Visit(uint64_t reference, bool is_field, int depth) {
    Node node = plist_.At(reference);
    if (node.type == Type::kUid && plist_.follows_uids()) {
      reference = plist_.Target(node);
      node = plist_.At(reference);
      is_field = false;
      if (node.type == Type::kUid) return Fail("has a UID in its list of objects");
    }
    if (node.type < Type::kArray) return {kObjectWeight + node.size, 0};
    if (node.type == Type::kInvalid) return Fail("refers to an object that is cut off or missing");
    // An instance and the list of its members are one level.
    const int step = is_field && node.type != Type::kDictionary ? 0 : 1;
    Extent& extent = seen_[reference];
    if (extent.weight == 0) {
      extent = kFault;  // While it is open, which is how a cycle shows.
      extent = Measure(node, depth + step);
    }
    if (extent.weight == kFault.weight)
      return Fail("holds an object that contains itself (a cycle)");
    if (extent.height + step > kMaxHeight) return Fail(kTooDeep);
    return {extent.weight, extent.height + step};
  }

  Extent Measure(Node node, int depth) {
    if (depth > kMaxHeight) return Fail(kTooDeep);
    const bool is_dictionary = node.type == Type::kDictionary;
    if (is_dictionary && !KeysMatchValues(node)) {
      return Fail("holds a dictionary with unequal numbers of keys and values");
    }
    uint64_t weight = kObjectWeight;
    int32_t height = 0;
    const size_t count = size_t{node.size} * (is_dictionary ? 2 : 1);
    for (size_t i = is_dictionary ? 0 : WeighLeadingScalars(node, weight); i < count; ++i) {
      const Extent member = Visit(plist_.Reference(node.body, i), is_dictionary, depth);
      weight += member.weight;
      height = std::max(height, member.height);
      if (weight > max_weight_) break;
    }
    if (weight > max_weight_) {
      return Fail("repeats shared objects until it is far larger than its bytes");
    }
    return {static_cast<uint32_t>(weight), height};
  }

  // Nearly all of a large archive is lists of numbers, which this loop passes without recursion.
  [[gnu::noinline]] size_t WeighLeadingScalars(Node list, uint64_t& weight) const {
    uint64_t bytes = 0;
    size_t count = 0;
    for (; count < list.size; ++count) {
      const Node uid = plist_.At(plist_.Reference(list.body, count));
      if (uid.type != Type::kUid) break;
      const Node item = plist_.At(plist_.Target(uid));
      if (item.type >= Type::kUid) break;
      bytes += item.size;
    }
    weight += bytes + count * kObjectWeight;
    return count;
  }

  bool KeysMatchValues(Node instance) const {
    if (instance.size < 3 || !plist_.follows_uids()) return true;
    const Node keys = plist_.At(plist_.Find(instance, "NS.keys"));
    return keys.type != Type::kArray ||
           keys.size == plist_.At(plist_.Find(instance, "NS.objects")).size;
  }

  const BinaryPlist plist_;
  const uint32_t max_weight_;
  std::vector<Extent> seen_;
  const char* fault_ = nullptr;
};

}  // namespace

absl::Status BadArchive(std::string_view fault) {
  return Error(absl::StatusCode::kInvalidArgument, "bad-archive",
               absl::StrFormat("The archive %s.", fault), "");
}

absl::StatusOr<BinaryPlist> BinaryPlist::Open(std::string_view bytes, uint64_t& top) {
  if (!bytes.starts_with(kMagic)) return BadArchive("does not begin with \"bplist00\"");
  if (bytes.size() > kMaxArchiveBytes) return BadArchive("is larger than 64 MiB");
  if (bytes.size() < kMagic.size() + kTrailerSize) return BadArchive("is cut off");
  const size_t end = bytes.size() - kTrailerSize;
  const char* trailer = bytes.data() + end;
  BinaryPlist plist;
  plist.start_ = bytes.data();
  plist.offset_size_ = static_cast<uint8_t>(trailer[6]);
  plist.reference_size_ = static_cast<uint8_t>(trailer[7]);
  const uint64_t count = Load(trailer + 8, 8);
  const uint64_t table = Load(trailer + 24, 8);
  top = Load(trailer + 16, 8);
  const auto is_width = [](uint8_t size) { return size >= 1 && size <= 8; };
  if (!is_width(plist.offset_size_) || !is_width(plist.reference_size_) || table > end ||
      count > (end - table) / plist.offset_size_ || top >= count) {
    return BadArchive("is cut off, or its trailer is damaged");
  }
  if (count > kMaxArchiveObjects) return BadArchive("holds more than 4,000,000 objects");
  plist.table_offset_ = static_cast<uint32_t>(table);
  plist.object_count_ = static_cast<uint32_t>(count);
  return plist;
}

absl::Status BinaryPlist::Check(uint64_t root) const {
  const char* fault = Checker(*this, table_offset_).Fault(root);
  return fault == nullptr ? absl::OkStatus() : BadArchive(fault);
}

BinaryPlist::Node BinaryPlist::Sized(const char* at) const {
  const auto marker = static_cast<uint8_t>(*at++);
  const auto type = static_cast<Type>(marker >> 4);
  const char* end = start_ + table_offset_;
  // Most of what comes here is a dictionary's key of 15 to 255 characters.
  if (marker == 0x5F && at[0] == 0x10) {
    const auto size = static_cast<uint8_t>(at[1]);
    return 2 + size <= end - at ? Node{at + 2, size, type} : Node{};
  }
  uint64_t count = marker & 15;
  uint64_t unit = 1;
  switch (type) {
    case Type::kSimple:
      return count == 0 || count == 8 || count == 9 ? Node{at, marker, type} : Node{};
    case Type::kReal:
    case Type::kDate:
      if (count != 2 && count != 3) return {};
      return end - at >= (1 << count) ? Node{at, 1U << count, type} : Node{};
    case Type::kData:
    case Type::kAscii:
      break;
    case Type::kUtf16:
      unit = 2;
      break;
    case Type::kArray:
    case Type::kSet:
      unit = reference_size_;
      break;
    case Type::kDictionary:
      unit = 2 * uint64_t{reference_size_};
      break;
    default:
      return {};
  }
  if (count == 15) {  // The count follows, as an integer object.
    const auto length_marker = static_cast<uint8_t>(*at++);
    if (length_marker < 0x10 || length_marker > 0x13) return {};
    const size_t size = size_t{1} << (length_marker & 15);
    count = Load(at, size);
    at += size;
  }
  if (at > end || count > kMaxArchiveBytes || count * unit > static_cast<uint64_t>(end - at)) {
    return {};
  }
  return {at, static_cast<uint32_t>(type == Type::kUtf16 ? count * 2 : count), type};
}

uint64_t BinaryPlist::Find(Node dictionary, std::string_view key) const {
  if (dictionary.type != Type::kDictionary) return kNoReference;
  for (size_t i = 0; i < dictionary.size; ++i) {
    const Node name = At(Reference(dictionary.body, i));
    if (name.type == Type::kAscii && std::string_view(name.body, name.size) == key) {
      return Reference(ValuesOf(dictionary), i);
    }
  }
  return kNoReference;
}

}  // namespace perfowl::wire
