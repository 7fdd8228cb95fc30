package org.pawl.onos;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.onosproject.net.DeviceId;
import org.onosproject.net.flow.FlowRule;
import org.onosproject.net.flow.FlowRuleOperations;
import org.onosproject.net.flow.FlowRuleOperationsContext;
import org.onosproject.net.flow.FlowRuleService;

/** Rules that go to one switch together, to be added or to be removed. */
final class Batch implements FlowRuleOperationsContext {
    private final DeviceId device;
    private final List<FlowRule> rules;
    private final boolean isRemoval;
    private final long deadline;
    private final CompletableFuture<Boolean> outcome = new CompletableFuture<>();

    Batch(DeviceId device, List<FlowRule> rules, boolean isRemoval, Duration patience) {
        this.device = device;
        this.rules = rules;
        this.isRemoval = isRemoval;
        this.deadline = System.nanoTime() + patience.toNanos();
    }

    DeviceId device() {
        return device;
    }

    boolean isRemoval() {
        return isRemoval;
    }

    /** Returns at once. */
    void send(FlowRuleService flows) {
        FlowRuleOperations.Builder operations = FlowRuleOperations.builder();
        rules.forEach(isRemoval ? operations::remove : operations::add);
        flows.apply(operations.build(this));
    }

    void fail() {
        outcome.complete(false);
    }

    void whenConfirmed(Runnable action) {
        outcome.thenAccept(isConfirmed -> {
            if (isConfirmed) {
                action.run();
            }
        });
    }

    boolean isConfirmed() {
        return outcome.getNow(false);
    }

    boolean hasFailed() {
        return !outcome.getNow(!isOverdue());
    }

    boolean isOverdue() {
        return System.nanoTime() - deadline > 0;
    }

    /** Waits until the switch has answered or the time is up. */
    void await() {
        try {
            outcome.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException stop) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException | TimeoutException unconfirmed) {
            return;
        }
    }

    @Override
    public void onSuccess(FlowRuleOperations operations) {
        outcome.complete(true);
    }

    @Override
    public void onError(FlowRuleOperations operations) {
        fail();
    }
}
