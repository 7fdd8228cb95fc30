package org.pawl.onos;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.onosproject.net.DeviceId;
import org.onosproject.net.flow.FlowRule;

/**
 * Which rules the services want, and which were sent. It only keeps the books: no method waits, or
 * calls ONOS.
 *
 * <p>FlowRules are equal if they have the same switch, priority and match, whatever they do. That
 * is also when one overwrites another in a switch.
 */
final class Ledger {
    private final Duration patience;
    private final Map<String, Set<FlowRule>> wanted = new HashMap<>();
    private final Map<String, Set<FlowRule>> arriving = new HashMap<>();
    private final Map<FlowRule, Sent> sent = new HashMap<>();
    private Set<String> serviceIds;

    Ledger(Duration patience) {
        this.patience = patience;
    }

    /** Until {@link #finishChange}, the service wants these as well as its present rules. */
    synchronized void beginChange(String serviceId, Set<FlowRule> rules) {
        arriving.put(serviceId, rules);
    }

    /** Returns what the service wanted before. */
    synchronized Set<FlowRule> finishChange(String serviceId) {
        Set<FlowRule> before = wanted.put(serviceId, arriving.remove(serviceId));
        return Objects.requireNonNullElse(before, Set.of());
    }

    /** Returns what the other services wanted. */
    synchronized Set<FlowRule> keepOnly(Set<String> kept) {
        serviceIds = Set.copyOf(kept);
        arriving.keySet().retainAll(kept);
        Set<FlowRule> dropped = new HashSet<>();
        for (String serviceId : Set.copyOf(wanted.keySet())) {
            if (!kept.contains(serviceId)) {
                dropped.addAll(wanted.remove(serviceId));
            }
        }
        return dropped;
    }

    /** Whether every service has said what it wants. Until then, no rule can be called a stray. */
    synchronized boolean isComplete() {
        return serviceIds != null && wanted.keySet().containsAll(serviceIds);
    }

    /** The last batch for each of these matches. */
    synchronized Set<Batch> batches(Collection<FlowRule> rules) {
        return rules.stream().map(sent::get).filter(Objects::nonNull).map(last -> last.batch)
                .collect(Collectors.toSet());
    }

    /** Books those that are neither in place nor on their way, and returns the batches to send. */
    synchronized List<Batch> add(Collection<FlowRule> rules) {
        return book(rules.stream().filter(rule -> {
            Sent last = sent.get(rule);
            return last == null || !last.adds(rule) || last.batch.hasFailed();
        }), false);
    }

    /** Books those that no service wants, and returns the batches to send. */
    synchronized List<Batch> remove(Collection<FlowRule> rules) {
        return book(rules.stream().filter(rule -> !isWanted(rule)), true);
    }

    /** Takes nothing for granted about this switch, and returns what was on its way there. */
    synchronized Set<Batch> forget(DeviceId device) {
        List<FlowRule> rules = sent.keySet().stream().filter(rule -> rule.deviceId().equals(device))
                .collect(Collectors.toList());
        Set<Batch> batches = batches(rules);
        rules.forEach(sent::remove);
        return batches;
    }

    /** Forgets old removals, and old additions that ONOS no longer has. True if it lacked any. */
    synchronized boolean compare(Map<FlowRule, FlowRule> inOnos) {
        sent.values().removeIf(last -> last.batch.isRemoval() && last.batch.isOverdue());
        return sent.values().removeIf(last -> last.batch.isConfirmed() && last.batch.isOverdue()
                && !last.batch.isRemoval() && !last.adds(inOnos.get(last.rule)));
    }

    private boolean isWanted(FlowRule rule) {
        return Stream.concat(wanted.values().stream(), arriving.values().stream())
                .anyMatch(rules -> rules.contains(rule));
    }

    private List<Batch> book(Stream<FlowRule> rules, boolean isRemoval) {
        List<Batch> batches = new ArrayList<>();
        rules.collect(Collectors.groupingBy(FlowRule::deviceId)).forEach((device, share) -> {
            Batch batch = new Batch(device, share, isRemoval, patience);
            share.forEach(rule -> sent.put(rule, new Sent(rule, batch)));
            batches.add(batch);
        });
        return batches;
    }

    private static final class Sent {
        private final FlowRule rule;
        private final Batch batch;

        Sent(FlowRule rule, Batch batch) {
            this.rule = rule;
            this.batch = batch;
        }

        boolean adds(FlowRule other) {
            return !batch.isRemoval() && other != null && rule.exactMatch(other);
        }
    }
}
