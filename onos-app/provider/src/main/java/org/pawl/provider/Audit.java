package org.pawl.provider;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.onosproject.net.DeviceId;
import org.onosproject.net.flow.DefaultFlowEntry;
import org.onosproject.net.flow.DefaultFlowRule;
import org.onosproject.net.flow.DefaultTrafficSelector;
import org.onosproject.net.flow.FlowEntry;
import org.onosproject.net.flow.FlowRule;
import org.projectfloodlight.openflow.protocol.OFFlowStatsEntry;

/**
 * Turns one switch's flow statistics into the entries that ONOS compares with its store.
 *
 * <p>A restarted ONOS has forgotten its rules, and would remove them from the switch as strays.
 * So strays go unreported until applications have had time to ask for their rules again.
 */
final class Audit {
    static final Duration GRACE = Duration.ofSeconds(120);
    static final Duration GRACE_AFTER_FIRST_RULE = Duration.ofSeconds(15);

    private final DeviceId device;
    private long graceEnds;

    /** Times are those of System.nanoTime. */
    Audit(DeviceId device, long now) {
        this.device = device;
        graceEnds = now + GRACE.toNanos();
    }

    List<FlowEntry> entries(List<OFFlowStatsEntry> found, Iterable<FlowEntry> stored, long now) {
        Map<Long, FlowRule> byCookie = new HashMap<>();
        stored.forEach(rule -> byCookie.put(rule.id().value(), rule));
        if (!byCookie.isEmpty()) {
            graceEnds = now + Math.min(graceEnds - now, GRACE_AFTER_FIRST_RULE.toNanos());
        }
        List<FlowEntry> entries = new ArrayList<>();
        for (OFFlowStatsEntry flow : found) {
            FlowRule rule = byCookie.get(flow.getCookie().getValue());
            if (rule == null && now - graceEnds >= 0) {
                entries.add(entry(stray(flow), flow));
            } else if (rule != null && actsAs(flow, rule)) {
                entries.add(entry(rule, flow));
            }
        }
        return entries;
    }

    /** A cookie does not cover the actions. If they differ, the rule counts as missing. */
    private static boolean actsAs(OFFlowStatsEntry flow, FlowRule rule) {
        try {
            return flow.getInstructions().equals(FlowMods.instructions(rule));
        } catch (UnsupportedOperationException e) {
            return false;
        }
    }

    private FlowRule stray(OFFlowStatsEntry flow) {
        return DefaultFlowRule.builder()
                .forDevice(device)
                .forTable(flow.getTableId().getValue())
                .withCookie(flow.getCookie().getValue())
                .withPriority(flow.getPriority())
                .withSelector(DefaultTrafficSelector.emptySelector())
                .makePermanent()
                .build();
    }

    private static FlowEntry entry(FlowRule rule, OFFlowStatsEntry flow) {
        return new DefaultFlowEntry(
                rule, FlowEntry.FlowEntryState.ADDED, flow.getDurationSec(), TimeUnit.SECONDS,
                flow.getPacketCount().getValue(), flow.getByteCount().getValue());
    }
}
