package org.pawl.onos;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.onosproject.net.DeviceId;
import org.onosproject.net.PortNumber;
import org.onosproject.net.device.DeviceService;
import org.pawl.orchestrator.model.Port;

/** The switches' ports, as far as ONOS's word on them can be trusted. */
final class Ports {
    // ONOS announces a switch before it has recorded its ports.
    private static final Duration SETTLING = Duration.ofMillis(300);

    private final DeviceService devices;
    private final LongSupplier nanoTime;
    private final Map<DeviceId, Long> connectedAt = new ConcurrentHashMap<>();

    Ports(DeviceService devices, LongSupplier nanoTime) {
        this.devices = devices;
        this.nanoTime = nanoTime;
    }

    void noteConnection(DeviceId device) {
        connectedAt.put(device, nanoTime.getAsLong());
    }

    boolean isConnected(DeviceId device) {
        return devices.isAvailable(device);
    }

    boolean knows(Port port) {
        return isEnabled(port).isPresent();
    }

    boolean isDown(Port port) {
        return !isEnabled(port).orElse(false) && isInTouch(DeviceId.deviceId(port.device()));
    }

    private Optional<Boolean> isEnabled(Port port) {
        return Optional.ofNullable(devices.getPort(DeviceId.deviceId(port.device()),
                PortNumber.portNumber(port.number()))).map(found -> found.isEnabled());
    }

    // On losing a switch, ONOS marks all its ports as down before it marks the switch as away.
    private boolean isInTouch(DeviceId device) {
        connectedAt.values().removeIf(time -> nanoTime.getAsLong() - time > SETTLING.toNanos());
        return isConnected(device) && !connectedAt.containsKey(device)
                && devices.getPorts(device).stream().anyMatch(port -> port.isEnabled());
    }
}
