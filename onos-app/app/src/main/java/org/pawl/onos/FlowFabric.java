package org.pawl.onos;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.onosproject.core.ApplicationId;
import org.onosproject.net.DeviceId;
import org.onosproject.net.flow.FlowEntry;
import org.onosproject.net.flow.FlowRule;
import org.onosproject.net.flow.FlowRuleService;
import org.pawl.orchestrator.model.Port;
import org.pawl.orchestrator.plan.Rule;
import org.pawl.orchestrator.run.Fabric;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The switches, through ONOS's flow rules. There is one for each term as the leader. */
final class FlowFabric implements Fabric {
    private static final Logger LOG = LoggerFactory.getLogger(FlowFabric.class);

    private final FlowRuleService flows;
    private final Ports ports;
    private final ApplicationId application;
    private final Ledger ledger;

    // Switches that missed a deadline. Nothing waits for them until they confirm something.
    private final Set<DeviceId> late = ConcurrentHashMap.newKeySet();

    /** A switch has {@code patience} to confirm a stage. */
    FlowFabric(FlowRuleService flows, Ports ports, ApplicationId application, Duration patience) {
        this.flows = flows;
        this.ports = ports;
        this.application = application;
        this.ledger = new Ledger(patience);
    }

    @Override
    public boolean isDown(Port port) {
        return ports.isDown(port);
    }

    @Override
    public boolean steer(String serviceId, List<Set<Rule>> stages) {
        List<List<FlowRule>> translated = stages.stream()
                .map(stage -> stage.stream().map(rule -> FlowRules.translate(rule, application))
                        .collect(Collectors.toList()))
                .collect(Collectors.toList());
        ledger.beginChange(serviceId,
                translated.stream().flatMap(List::stream).collect(Collectors.toSet()));
        boolean isConfirmed = true;
        for (List<FlowRule> stage : translated) {
            // ONOS does not keep requests in order, so an earlier one for the match must be done.
            await(ledger.batches(stage));
            send(ledger.add(stage));
            isConfirmed &= await(ledger.batches(stage));
        }
        // Outdated rules carry nothing that the ring needs, so a resume does not wait for them.
        send(ledger.remove(ledger.finishChange(serviceId)));
        return isConfirmed;
    }

    @Override
    public void keepOnly(Set<String> serviceIds) {
        send(ledger.remove(ledger.keepOnly(serviceIds)));
    }

    /** A switch came or went. It gets all its rules again at each service's next {@link #steer}. */
    void noteConnection(DeviceId device) {
        late.remove(device);
        Set<Batch> batches = ledger.forget(device);
        if (!ports.isConnected(device)) {
            batches.forEach(Batch::fail);
        }
    }

    /**
     * Compares ONOS's rules with the services'. Removes strays, such as an earlier leader's, and
     * returns whether some service must steer again. It may be slow, but holds up no service.
     */
    boolean audit() {
        if (!ledger.isComplete()) {
            return false;
        }
        List<FlowRule> all = new ArrayList<>();
        Map<FlowRule, FlowRule> live = new HashMap<>();
        for (FlowEntry entry : flows.getFlowEntriesById(application)) {
            if (ports.isConnected(entry.deviceId())) {
                all.add(entry);
            }
            if (entry.state() == FlowEntry.FlowEntryState.ADDED
                    || entry.state() == FlowEntry.FlowEntryState.PENDING_ADD) {
                live.put(entry, entry);
            }
        }
        send(ledger.remove(all));
        return ledger.compare(live);
    }

    private List<Batch> send(List<Batch> batches) {
        for (Batch batch : batches) {
            batch.whenConfirmed(() -> late.remove(batch.device()));
            if (ports.isConnected(batch.device())) {
                batch.send(flows);
            } else {
                batch.fail();
            }
        }
        return batches;
    }

    private boolean await(Collection<Batch> batches) {
        for (Batch batch : batches) {
            if (!late.contains(batch.device())) {
                batch.await();
                if (!batch.isConfirmed() && ports.isConnected(batch.device())
                        && late.add(batch.device())) {
                    LOG.warn("Switch {} has not confirmed its rules", batch.device());
                }
            }
        }
        return batches.stream().allMatch(Batch::isConfirmed);
    }
}
