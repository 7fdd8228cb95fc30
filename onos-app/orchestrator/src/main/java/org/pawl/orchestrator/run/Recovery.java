package org.pawl.orchestrator.run;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.pawl.orchestrator.model.Member;

/**
 * One attempt to take a ring to a new epoch. Any step may throw Refusal. The remedy is a new
 * attempt, which is safe wherever this one stopped.
 */
final class Recovery {
    private static final int RANDOM_BITS = 24;

    private final Peers peers;
    private final List<Member> ring;
    private final List<Member> donors;
    private final List<Member> everyone = new ArrayList<>();
    private final String mode;
    private long epoch;

    Recovery(Peers peers, List<Member> ring, List<Member> donors, boolean acceptsLoss) {
        this.peers = peers;
        this.ring = ring;
        this.donors = donors;
        this.mode = acceptsLoss ? "accept-loss" : "recover";
        everyone.addAll(ring);
        everyone.addAll(donors);
    }

    long epoch() {
        return epoch;
    }

    /** Tries the plan, and stops no node. */
    void check(long lastEpoch) {
        List<JsonNode> statuses = ask(everyone, "status");
        ask(ring.subList(0, 1), "check " + mode + " " + roster(statuses));
        long highest = statuses.stream()
                .mapToLong(status -> status.path("epoch").asLong())
                .reduce(lastEpoch, Math::max);
        epoch = ((highest >> RANDOM_BITS) + 1 << RANDOM_BITS)
                + ThreadLocalRandom.current().nextInt(1 << RANDOM_BITS);
    }

    /** Fences all, and waits until all have their state. Returns the middleboxes that lost it. */
    List<Integer> transfer() {
        String roster = roster(ask(everyone, "fence " + epoch));
        List<JsonNode> answers = ask(everyone, "configure " + epoch + " " + mode + " " + roster);
        ask(donors, "retire " + epoch);
        List<Integer> lost = new ArrayList<>();
        answers.get(0).path("lost").forEach(middlebox -> lost.add(middlebox.asInt()));
        return lost;
    }

    void resume() {
        for (int position = ring.size() - 1; position >= 0; position--) {
            ask(List.of(ring.get(position)), "resume " + epoch);
        }
    }

    private String roster(List<JsonNode> answers) {
        List<String> words = answers.stream()
                .map(answer -> answer.path("report").asText())
                .collect(Collectors.toCollection(ArrayList::new));
        if (!donors.isEmpty()) {
            words.add(ring.size(), "donors");
        }
        return String.join(" ", words);
    }

    // The first failure ends the wait, since the others may be waiting for the node that died.
    private List<JsonNode> ask(List<Member> members, String request) {
        List<CompletableFuture<JsonNode>> answers = members.stream()
                .map(member -> peers.call(member.control(), member.spec().chain(), request))
                .collect(Collectors.toList());
        CompletableFuture<Void> all =
                CompletableFuture.allOf(answers.toArray(new CompletableFuture<?>[0]));
        answers.forEach(answer -> answer.exceptionally(failure -> {
            all.completeExceptionally(failure);
            return null;
        }));
        Refusal.await(all);
        return answers.stream().map(CompletableFuture::join).collect(Collectors.toList());
    }
}
