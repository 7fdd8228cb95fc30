#pragma once

#include <array>
#include <optional>

#include "lib/net/ip_view.hh"
#include "lib/net/offload.hh"

namespace pawl {

// Sorts one burst of frames into runs: consecutive TCP segments of a flow that one large frame can
// stand for, as with Linux's GRO. Cutting that frame again gives the same segments, apart from the
// ids of IPv4 packets that may not be fragmented. It points into the frames.
class Coalescer {
  public:
    static constexpr size_t max_frames = 64;

    void clear() { frames_ = runs_ = 0; }
    // Returns the frame's run. Runs are numbered in the order of their first frames, so passing
    // them on in that order keeps each flow's order. Takes at most max_frames.
    size_t add(Bytes frame, const Offload& offload);

    size_t runs() const { return runs_; }
    size_t frames_in(size_t run) const { return run_[run].count; }
    // These two are for a run of several frames.
    size_t frame_size(size_t run) const;
    Offload write(size_t run, MutableBytes out) const;

  private:
    struct Segment {
        static std::optional<Segment> parse(Bytes frame, const Offload& offload);
        bool is_in_flow_of(const Segment& other) const;
        bool has_headers_of(const Segment& first, size_t index) const;
        bool is_intact() const;

        Bytes link_header;
        IpView ip;
        Bytes tcp_header;
        Bytes payload;
        bool is_verified = false;
        bool may_join = false;
    };
    struct Run {
        std::optional<Segment> first;  // Nothing unless it is TCP.
        size_t count = 1;
        size_t payload_size = 0;
        bool is_open = false;
        bool is_pushed = false;
    };
    struct Member {
        size_t run;
        Bytes payload;
    };

    Run* latest_run_of(const Segment& segment);
    static bool extend(Run& run, const Segment& segment);

    std::array<Run, max_frames> run_;
    std::array<Member, max_frames> member_;
    size_t runs_ = 0;
    size_t frames_ = 0;
};

}  // namespace pawl
