#include "tests/sim/chain/attempt.hh"

namespace pawl::sim::chain {
namespace {

constexpr size_t partitions_per_step = state::partition_count / 2;

}  // namespace

Attempt::Attempt(World& world, ftc::Epoch epoch, std::vector<Host*> ring, std::vector<Host*> donors,
                 bool accepts_loss)
    : world_(world),
      epoch_(epoch),
      ring_(std::move(ring)),
      donors_(std::move(donors)),
      roster_{std::vector<ftc::Report>(ring_.size()), std::vector<ftc::Report>(donors_.size()),
              accepts_loss} {
    begin(Stage::fence);
}

void Attempt::step() {
    // Nodes start to fetch as soon as they are configured.
    if (!transfers_.empty() && (untold_.empty() || world_.random.percent(20))) {
        const auto transfer = transfers_.begin() + world_.random.next() % transfers_.size();
        if (carry_on(*transfer)) transfers_.erase(transfer);
    } else {
        const auto host = untold_.begin() + world_.random.next() % untold_.size();
        tell(**host);
        untold_.erase(host);
    }
    while (stage_ < Stage::done && untold_.empty() &&
           (stage_ != Stage::fetch || transfers_.empty())) {
        begin(Stage{static_cast<uint8_t>(static_cast<uint8_t>(stage_) + 1)});
    }
}

void Attempt::begin(Stage stage) {
    stage_ = stage;
    if (stage <= Stage::configure || stage == Stage::resume) untold_ = ring_;
    if (stage <= Stage::configure || stage == Stage::retire) {
        untold_.insert(untold_.end(), donors_.begin(), donors_.end());
    }
}

void Attempt::tell(Host& host) {
    if (!host.is_awake()) {
        stage_ = Stage::failed;
    } else if (stage_ == Stage::fence) {
        const size_t position = std::ranges::find(ring_, &host) - ring_.begin();
        const size_t donor = std::ranges::find(donors_, &host) - donors_.begin();
        (position < ring_.size() ? roster_.ring[position] : roster_.donors[donor]) =
            host.node().fence(epoch_);
    } else if (stage_ == Stage::configure) {
        for (ftc::Fetch& fetch : host.node().configure(epoch_, roster_)) {
            transfers_.push_back({&host, std::move(fetch), host.node().start_download()});
        }
    } else if (stage_ == Stage::retire) {
        host.node().retire(epoch_);
    } else {
        host.resume(epoch_);
    }
}

bool Attempt::carry_on(Transfer& transfer) {
    std::vector<Endpoint>& sources = transfer.fetch.sources;
    if (!transfer.to->is_awake() || sources.empty()) {
        stage_ = Stage::failed;
        return true;
    }
    Host& source = host_at(sources.front());
    if (!source.is_awake()) {
        ++sources_lost_;
        sources.erase(sources.begin());
        transfer.download = transfer.to->node().start_download();
        transfer.next_partition = 0;
        return false;
    }
    Writer out;
    for (size_t done = 0; done < partitions_per_step; ++done, ++transfer.next_partition) {
        out.clear();
        if (!source.node().save_partition(epoch_, transfer.fetch.group, transfer.next_partition,
                                          out)) {
            return false;
        }
        transfer.download.add(out.bytes());
    }
    if (!transfer.download.is_complete()) return false;
    transfer.to->node().install(epoch_, transfer.fetch.group, std::move(transfer.download));
    return true;
}

Host& Attempt::host_at(const Endpoint& control) const {
    for (size_t i = 0; i < donors_.size(); ++i) {
        if (roster_.donors[i].control == control) return *donors_[i];
    }
    return *ring_.at(std::ranges::find(roster_.ring, control, &ftc::Report::control) -
                     roster_.ring.begin());
}

}  // namespace pawl::sim::chain
