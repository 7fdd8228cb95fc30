package org.pawl.onos;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.onosproject.core.ApplicationId;
import org.onosproject.net.DefaultPort;
import org.onosproject.net.DeviceId;
import org.onosproject.net.PortNumber;
import org.onosproject.net.device.DeviceService;
import org.onosproject.net.device.DeviceServiceAdapter;
import org.onosproject.net.flow.DefaultFlowEntry;
import org.onosproject.net.flow.FlowEntry;
import org.onosproject.net.flow.FlowRule;
import org.onosproject.net.flow.FlowRuleOperation;
import org.onosproject.net.flow.FlowRuleOperations;
import org.onosproject.net.flow.FlowRuleServiceAdapter;
import org.onosproject.net.flow.criteria.Criterion;
import org.onosproject.net.flow.criteria.PortCriterion;

/** ONOS's devices and flow rules, with switches that confirm at once unless they are silent. */
final class Switches extends FlowRuleServiceAdapter {
    /** Each batch, as "add" or "remove" with its rules' ports in. */
    final List<String> batches = new CopyOnWriteArrayList<>();
    final Map<FlowRule, FlowRule> table = new ConcurrentHashMap<>();
    final Set<String> connected = new HashSet<>(Set.of("a", "b"));
    final Set<String> silent = new HashSet<>();

    /** By number: whether it is up. Both switches have the same. */
    final Map<Long, Boolean> ports = new HashMap<>();

    final DeviceService devices = new DeviceServiceAdapter() {
        @Override
        public boolean isAvailable(DeviceId device) {
            return connected.contains(device.toString());
        }

        @Override
        public List<org.onosproject.net.Port> getPorts(DeviceId device) {
            return ports.keySet().stream()
                    .map(number -> getPort(device, PortNumber.portNumber(number)))
                    .collect(Collectors.toList());
        }

        @Override
        public org.onosproject.net.Port getPort(DeviceId device, PortNumber number) {
            Boolean isUp = ports.get(number.toLong());
            return isUp == null ? null : new DefaultPort(null, number, isUp);
        }
    };

    @Override
    public void apply(FlowRuleOperations operations) {
        Set<FlowRuleOperation> stage = operations.stages().get(0);
        FlowRuleOperation first = stage.iterator().next();
        boolean isRemoval = first.type() == FlowRuleOperation.Type.REMOVE;
        stage.forEach(
                one -> table.compute(one.rule(), (match, old) -> isRemoval ? null : one.rule()));
        batches.add(stage.stream().map(one -> portIn(one.rule())).sorted()
                .collect(Collectors.joining(" ", isRemoval ? "remove " : "add ", "")));
        if (!silent.contains(first.rule().deviceId().toString())) {
            operations.callback().onSuccess(operations);
        }
    }

    @Override
    public Iterable<FlowEntry> getFlowEntriesById(ApplicationId application) {
        return table.values().stream().map(DefaultFlowEntry::new).collect(Collectors.toList());
    }

    /** The batches since the last call. */
    List<String> drain() {
        List<String> drained = List.copyOf(batches);
        batches.clear();
        return drained;
    }

    private static String portIn(FlowRule rule) {
        return rule.deviceId() + "/"
                + ((PortCriterion) rule.selector().getCriterion(Criterion.Type.IN_PORT)).port();
    }
}
