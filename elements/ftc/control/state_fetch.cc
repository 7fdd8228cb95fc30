#include "elements/ftc/control/state_fetch.hh"

#include <fmt/format.h>
#include <future>

namespace pawl::ftc::control {

std::vector<Transfer> StateFetch::run(const std::vector<Fetch>& fetches, Client& client) {
    std::vector<std::future<Transfer>> groups;
    groups.reserve(fetches.size());
    for (const Fetch& fetch : fetches) {
        groups.push_back(std::async(std::launch::async, [&] { return fetch_group(fetch); }));
    }
    auto due = Clock::now() + limits_.reassurance;
    for (const auto& group : groups) {
        while (group.wait_until(due) == std::future_status::timeout) {
            client.reassure();
            due = Clock::now() + limits_.reassurance;
        }
    }
    std::vector<Transfer> transfers;
    transfers.reserve(groups.size());
    for (auto& group : groups) transfers.push_back(group.get());
    return transfers;
}

Transfer StateFetch::fetch_group(const Fetch& fetch) {
    const auto start = Clock::now();
    std::vector<std::string> failures;
    for (const Endpoint& source : fetch.sources) {
        try {
            const size_t bytes = download(fetch.group, source);
            const auto time = std::chrono::duration_cast<Duration>(Clock::now() - start);
            return {fetch.group, source, bytes, time, failures};
        } catch (const std::exception& error) {
            if (cancellation_.is_cancelled()) throw Refusal("the transfer was cancelled");
            ++counters_.fetch_failures;
            failures.push_back(fmt::format("{}: {}", source.to_string(), error.what()));
            node_.config().log(fmt::format("cannot fetch the state of middlebox {} from {}",
                                           fetch.group, failures.back()));
        }
    }
    throw Failure("transfer", fmt::format("it cannot fetch the state of middlebox {} from {}",
                                          fetch.group, fmt::join(failures, "; nor from ")));
}

size_t StateFetch::download(unsigned group, const Endpoint& source) {
    const NodeConfig& config = node_.config();
    Stream stream = Stream::connect(source, config.key, config.chain, cancellation_, limits_.stall);
    stream.send(as_bytes(fetch_request(epoch_, group)));
    Node::Download download = node_.start_download();
    size_t bytes = 0;
    while (!download.is_complete()) {
        const Bytes message = stream.receive(max_state_message);
        add_state(download, message);
        bytes += message.size();
        counters_.bytes_fetched += message.size();
    }
    node_.install(epoch_, group, std::move(download));
    return bytes;
}

}  // namespace pawl::ftc::control
