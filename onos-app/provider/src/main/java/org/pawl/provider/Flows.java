package org.pawl.provider;

import static org.pawl.provider.FlowMods.OPENFLOW;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.onosproject.net.DeviceId;
import org.onosproject.net.flow.CompletedBatchOperation;
import org.onosproject.net.flow.FlowRule;
import org.onosproject.net.flow.FlowRuleProvider;
import org.onosproject.net.flow.FlowRuleProviderRegistry;
import org.onosproject.net.flow.FlowRuleProviderService;
import org.onosproject.net.flow.FlowRuleService;
import org.onosproject.net.flow.oldbatch.FlowRuleBatchEntry;
import org.onosproject.net.flow.oldbatch.FlowRuleBatchOperation;
import org.onosproject.net.provider.ProviderId;
import org.onosproject.openflow.controller.Dpid;
import org.onosproject.openflow.controller.OpenFlowController;
import org.onosproject.openflow.controller.OpenFlowEventListener;
import org.onosproject.openflow.controller.OpenFlowSwitch;
import org.onosproject.openflow.controller.RoleState;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.projectfloodlight.openflow.protocol.OFFlowStatsReply;
import org.projectfloodlight.openflow.protocol.OFMessage;
import org.projectfloodlight.openflow.protocol.OFType;
import org.projectfloodlight.openflow.types.OFGroup;
import org.projectfloodlight.openflow.types.OFPort;
import org.projectfloodlight.openflow.types.TableId;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends flow rules to switches, and reports what they hold. One thread does it all, so a repair
 * that an audit asks for never overtakes a newer batch.
 */
@Component(immediate = true, service = {})
@SuppressWarnings("deprecation") // FlowRuleProvider itself takes the deprecated batches.
public final class Flows implements FlowRuleProvider, OpenFlowEventListener {
    private static final Logger LOG = LoggerFactory.getLogger(Flows.class);
    private static final long POLL_MILLISECONDS = 1000;
    private static final long BARRIER_SECONDS = 10;
    private static final long XID_MASK = 0xffff_ffffL;

    @Reference
    private OpenFlowController controller;

    @Reference
    private FlowRuleProviderRegistry registry;

    @Reference
    private FlowRuleService rules;

    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "pawl-flows"));
    private final Map<Long, FlowRuleBatchOperation> unconfirmed = new HashMap<>();
    private final Map<Dpid, Audit> audits = new HashMap<>();
    /** The xid of each switch's open poll. A batch makes the answer stale, and so closes it. */
    private final Map<Dpid, Long> polls = new HashMap<>();
    private volatile FlowRuleProviderService core;
    private long lastXid;

    @Activate
    void activate() {
        core = registry.register(this);
        controller.addEventListener(this);
        thread.scheduleWithFixedDelay(
                logged(this::poll), 0, POLL_MILLISECONDS, TimeUnit.MILLISECONDS);
    }

    @Deactivate
    void deactivate() {
        controller.removeEventListener(this);
        registry.unregister(this);
        thread.shutdownNow();
    }

    @Override
    public ProviderId id() {
        return Devices.ID;
    }

    /** ONOS calls this and removeFlowRule only to repair what an audit has found. */
    @Override
    public void applyFlowRule(FlowRule... missing) {
        repair(missing, FlowMods::add);
    }

    @Override
    public void removeFlowRule(FlowRule... strays) {
        repair(strays, FlowMods::delete);
    }

    @Override
    public void executeBatch(FlowRuleBatchOperation batch) {
        thread.execute(logged(() -> send(batch)));
    }

    @Override
    public void handleMessage(Dpid dpid, OFMessage message) {
        thread.execute(logged(() -> receive(dpid, message)));
    }

    private void repair(FlowRule[] faulty, BiFunction<FlowRule, Long, OFMessage> translate) {
        for (FlowRule rule : faulty) {
            OpenFlowSwitch target = controller.getSwitch(Dpid.dpid(rule.deviceId().uri()));
            if (target != null) {
                LOG.info("Repairing {} on {}", rule.id(), rule.deviceId());
                target.sendMsg(translate.apply(rule, 0L));
            }
        }
    }

    /** A batch and its barrier share an xid, which makes ONOS deliver their answers in order. */
    private void send(FlowRuleBatchOperation batch) {
        Dpid dpid = Dpid.dpid(batch.deviceId().uri());
        OpenFlowSwitch target = controller.getSwitch(dpid);
        long xid = nextXid();
        unconfirmed.put(xid, batch);
        polls.remove(dpid);
        if (target == null) {
            finish(xid, "the switch is not connected");
            return;
        }
        try {
            target.sendMsg(messages(batch, xid));
        } catch (UnsupportedOperationException e) {
            finish(xid, e.getMessage());
        }
        thread.schedule(
                logged(() -> finish(xid, "no barrier reply")), BARRIER_SECONDS, TimeUnit.SECONDS);
    }

    private static List<OFMessage> messages(FlowRuleBatchOperation batch, long xid) {
        List<OFMessage> messages = new ArrayList<>();
        for (FlowRuleBatchEntry entry : batch.getOperations()) {
            messages.add(entry.operator() == FlowRuleBatchEntry.FlowRuleOperation.REMOVE
                    ? FlowMods.delete(entry.target(), xid)
                    : FlowMods.add(entry.target(), xid));
        }
        messages.add(OPENFLOW.buildBarrierRequest().setXid(xid).build());
        return messages;
    }

    private void receive(Dpid dpid, OFMessage message) {
        if (message.getType() == OFType.BARRIER_REPLY) {
            finish(message.getXid(), null);
        } else if (message.getType() == OFType.ERROR) {
            finish(message.getXid(), message.toString());
        } else if (message instanceof OFFlowStatsReply && polls.remove(dpid, message.getXid())) {
            DeviceId device = Devices.deviceId(dpid);
            long now = System.nanoTime();
            Audit audit = audits.computeIfAbsent(dpid, unused -> new Audit(device, now));
            var found = ((OFFlowStatsReply) message).getEntries();
            core.pushFlowMetrics(device, audit.entries(found, rules.getFlowEntries(device), now));
        }
    }

    /** Ends a batch, if it has not ended. It has succeeded if failure is null. */
    private void finish(long xid, String failure) {
        FlowRuleBatchOperation batch = unconfirmed.remove(xid);
        if (batch == null) {
            return;
        }
        Set<FlowRule> failed = Set.of();
        if (failure != null) {
            LOG.warn("A batch of rules for {} failed: {}", batch.deviceId(), failure);
            failed = batch.getOperations().stream()
                    .map(FlowRuleBatchEntry::target)
                    .collect(Collectors.toSet());
        }
        core.batchOperationCompleted(
                batch.id(), new CompletedBatchOperation(failure == null, failed, batch.deviceId()));
    }

    private void poll() {
        for (OpenFlowSwitch target : controller.getSwitches()) {
            if (target.getRole() == RoleState.MASTER) {
                long xid = nextXid();
                polls.put(new Dpid(target.getId()), xid);
                target.sendMsg(OPENFLOW.buildFlowStatsRequest()
                        .setXid(xid)
                        .setTableId(TableId.ALL)
                        .setOutPort(OFPort.ANY)
                        .setOutGroup(OFGroup.ANY)
                        .build());
            }
        }
    }

    /** Never 0, which repairs use. */
    private long nextXid() {
        lastXid = lastXid % XID_MASK + 1;
        return lastXid;
    }

    /** An executor would swallow the exception, and stop polling for good. */
    private static Runnable logged(Runnable task) {
        return () -> {
            try {
                task.run();
            } catch (RuntimeException e) {
                LOG.error("The flow rule provider failed", e);
            }
        };
    }
}
