#include "core/series/live_window.h"

#include <algorithm>

namespace perfowl {
namespace {

void InsertInOrder(std::deque<Sample>& samples, const Sample& sample) {
  if (samples.empty() || samples.back().time <= sample.time) {
    samples.push_back(sample);
  } else {
    samples.insert(std::ranges::upper_bound(samples, sample.time, {}, &Sample::time), sample);
  }
}

void DropBefore(std::deque<Sample>& samples, SessionTime time) {
  while (!samples.empty() && samples.front().time < time) samples.pop_front();
}

}  // namespace

LiveWindow::Track& LiveWindow::TrackOf(size_t index, const SeriesId& id) {
  if (index >= tracks_.size()) tracks_.resize(index + 1);
  Track& track = tracks_[index];
  if (track.samples.empty()) track.id = id;
  return track;
}

void LiveWindow::Add(size_t index, const SeriesId& id, const Sample& sample) {
  // A stand-in is placed where its sample was due, which is not exactly where it falls.
  constexpr Duration kSlack = 500ms;
  Track& track = TrackOf(index, id);
  DropBefore(track.provisional, sample.time + kSlack);
  InsertInOrder(track.samples, sample);
}

void LiveWindow::AddProvisional(size_t index, const SeriesId& id, const Sample& sample) {
  std::deque<Sample>& provisional = TrackOf(index, id).provisional;
  std::erase_if(provisional, [&](const Sample& earlier) { return earlier.time == sample.time; });
  InsertInOrder(provisional, sample);
}

void LiveWindow::Advance(SessionTime now) {
  for (Track& track : tracks_) {
    DropBefore(track.samples, now - kLength);
    DropBefore(track.provisional, now - kLength);
  }
}

std::vector<WindowSeries> LiveWindow::Snapshot() const {
  std::vector<WindowSeries> snapshot;
  for (const Track& track : tracks_) {
    if (track.samples.empty() && track.provisional.empty()) continue;
    WindowSeries& series = snapshot.emplace_back(WindowSeries{.id = track.id});
    series.samples.resize(track.samples.size() + track.provisional.size());
    std::merge(track.samples.begin(), track.samples.end(), track.provisional.begin(),
               track.provisional.end(), series.samples.begin(),
               [](const Sample& a, const Sample& b) { return a.time < b.time; });
  }
  std::sort(snapshot.begin(), snapshot.end(),
            [](const WindowSeries& a, const WindowSeries& b) { return a.id < b.id; });
  return snapshot;
}

}  // namespace perfowl
