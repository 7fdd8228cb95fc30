package org.pawl.provider;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.onosproject.net.DeviceId;
import org.onosproject.net.PortNumber;
import org.onosproject.net.flow.DefaultFlowEntry;
import org.onosproject.net.flow.DefaultFlowRule;
import org.onosproject.net.flow.DefaultTrafficSelector;
import org.onosproject.net.flow.DefaultTrafficTreatment;
import org.onosproject.net.flow.FlowEntry;
import org.onosproject.net.flow.TrafficTreatment;
import org.projectfloodlight.openflow.protocol.OFFlowStatsEntry;
import org.projectfloodlight.openflow.types.U64;

class AuditTest {
    private static final DeviceId DEVICE = DeviceId.deviceId("of:0000000000000001");
    // Just below the wrap, as System.nanoTime may be.
    private static final long START = Long.MAX_VALUE - 1;

    private final Audit audit = new Audit(DEVICE, START);
    private final FlowEntry one = rule(1, output(1));
    private final FlowEntry other = rule(2, output(1));

    @Test
    void straysAreSparedWhileTheStoreIsEmpty() {
        assertEquals(List.of(), reported(Audit.GRACE.minusNanos(1), List.of(), one));
        assertEquals(List.of(1L), reported(Audit.GRACE, List.of(), one));
    }

    @Test
    void theFirstRuleShortensTheGrace() {
        Duration grace = Audit.GRACE_AFTER_FIRST_RULE;
        assertEquals(List.of(1L), reported(Duration.ZERO, List.of(one), one, other));
        assertEquals(List.of(1L), reported(grace.minusNanos(1), List.of(one), one, other));
        assertEquals(List.of(1L, 2L), reported(grace, List.of(one), one, other));
    }

    @Test
    void aRuleWithOtherActionsIsMissingButNoStray() {
        assertEquals(List.of(), reported(Audit.GRACE, List.of(one), rule(1, output(2))));
    }

    @Test
    void aRuleThatCannotBeTranslatedIsNeverReportedAsAdded() {
        FlowEntry odd = rule(1, DefaultTrafficTreatment.builder().decNwTtl().build());
        assertThrows(UnsupportedOperationException.class, () -> FlowMods.add(odd, 1));
        assertEquals(List.of(), reported(Audit.GRACE, List.of(odd), one));
    }

    /** The cookies that ONOS is told of. */
    private List<Long> reported(Duration after, List<FlowEntry> stored, FlowEntry... onSwitch) {
        List<OFFlowStatsEntry> found = List.of(onSwitch).stream()
                .map(rule -> FlowMods.OPENFLOW.buildFlowStatsEntry()
                        .setCookie(U64.of(rule.id().value()))
                        .setInstructions(FlowMods.instructions(rule))
                        .build())
                .collect(Collectors.toList());
        return audit.entries(found, stored, START + after.toNanos()).stream()
                .map(entry -> entry.id().value())
                .collect(Collectors.toList());
    }

    private static TrafficTreatment output(long port) {
        return DefaultTrafficTreatment.builder().setOutput(PortNumber.portNumber(port)).build();
    }

    private static FlowEntry rule(long cookie, TrafficTreatment treatment) {
        return new DefaultFlowEntry(DefaultFlowRule.builder()
                .forDevice(DEVICE)
                .withCookie(cookie)
                .withPriority(1)
                .withSelector(DefaultTrafficSelector.emptySelector())
                .withTreatment(treatment)
                .makePermanent()
                .build());
    }
}
