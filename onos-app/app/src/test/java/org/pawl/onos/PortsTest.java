package org.pawl.onos;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.onosproject.net.DeviceId;
import org.pawl.orchestrator.model.Port;

class PortsTest {
    private static final Port UP = new Port("a", 1);
    private static final Port DOWN = new Port("a", 2);
    private static final Port GONE = new Port("a", 3);

    private final Switches switches = new Switches();
    private long now;
    private final Ports ports = new Ports(switches.devices, () -> now);

    @BeforeEach
    void addPorts() {
        switches.ports.putAll(Map.of(UP.number(), true, DOWN.number(), false));
    }

    @Test
    void aPortThatIsDisabledOrNotListedIsDown() {
        assertEquals(List.of(DOWN, GONE), down());
        assertTrue(ports.knows(DOWN));
        assertFalse(ports.knows(GONE));
    }

    @Test
    void nothingIsDownOnASwitchThatIsAway() {
        switches.connected.clear();
        assertEquals(List.of(), down());
    }

    @Test
    void nothingIsDownWhileOnosIsLosingTheSwitch() {
        switches.ports.put(UP.number(), false);
        assertEquals(List.of(), down());
    }

    @Test
    void aSwitchThatConnectsHasTimeToListItsPorts() {
        ports.noteConnection(DeviceId.deviceId("a"));
        assertEquals(List.of(), down());
        now += Duration.ofSeconds(1).toNanos();
        assertEquals(List.of(DOWN, GONE), down());
    }

    private List<Port> down() {
        return Stream.of(UP, DOWN, GONE).filter(ports::isDown).collect(Collectors.toList());
    }
}
