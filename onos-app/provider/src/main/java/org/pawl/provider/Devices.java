package org.pawl.provider;

import java.util.stream.Collectors;
import org.onlab.packet.ChassisId;
import org.onosproject.net.AnnotationKeys;
import org.onosproject.net.DefaultAnnotations;
import org.onosproject.net.Device;
import org.onosproject.net.DeviceId;
import org.onosproject.net.MastershipRole;
import org.onosproject.net.PortNumber;
import org.onosproject.net.device.DefaultDeviceDescription;
import org.onosproject.net.device.DefaultPortDescription;
import org.onosproject.net.device.DeviceProvider;
import org.onosproject.net.device.DeviceProviderRegistry;
import org.onosproject.net.device.DeviceProviderService;
import org.onosproject.net.device.PortDescription;
import org.onosproject.net.provider.ProviderId;
import org.onosproject.openflow.controller.Dpid;
import org.onosproject.openflow.controller.OpenFlowController;
import org.onosproject.openflow.controller.OpenFlowSwitch;
import org.onosproject.openflow.controller.OpenFlowSwitchListener;
import org.onosproject.openflow.controller.RoleState;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;
import org.projectfloodlight.openflow.protocol.OFPortConfig;
import org.projectfloodlight.openflow.protocol.OFPortDesc;
import org.projectfloodlight.openflow.protocol.OFPortReason;
import org.projectfloodlight.openflow.protocol.OFPortState;
import org.projectfloodlight.openflow.protocol.OFPortStatus;

/** Tells ONOS of switches and their ports, and tells switches which instance is their master. */
@Component(immediate = true, service = {})
public final class Devices implements DeviceProvider, OpenFlowSwitchListener {
    static final ProviderId ID = new ProviderId("of", "org.pawl.provider");

    @Reference
    private OpenFlowController controller;

    @Reference
    private DeviceProviderRegistry registry;

    private volatile DeviceProviderService core;

    static DeviceId deviceId(Dpid dpid) {
        return DeviceId.deviceId(Dpid.uri(dpid));
    }

    @Activate
    void activate() {
        core = registry.register(this);
        controller.addListener(this);
        // A switch that came earlier has no role. It will connect again, and be given one.
        controller.getSwitches().forEach(OpenFlowSwitch::disconnectSwitch);
    }

    @Deactivate
    void deactivate() {
        controller.removeListener(this);
        registry.unregister(this);
    }

    @Override
    public ProviderId id() {
        return ID;
    }

    @Override
    public boolean isReachable(DeviceId device) {
        OpenFlowSwitch found = find(device);
        return found != null && found.isConnected();
    }

    @Override
    public void triggerProbe(DeviceId device) {
        switchChanged(Dpid.dpid(device.uri()));
    }

    @Override
    public void triggerDisconnect(DeviceId device) {
        OpenFlowSwitch found = find(device);
        if (found != null) {
            found.disconnectSwitch();
        }
    }

    @Override
    public void roleChanged(DeviceId device, MastershipRole role) {
        RoleState standby = role == MastershipRole.STANDBY ? RoleState.EQUAL : RoleState.SLAVE;
        controller.setRole(
                Dpid.dpid(device.uri()),
                role == MastershipRole.MASTER ? RoleState.MASTER : standby);
    }

    @Override
    public void changePortState(DeviceId device, PortNumber port, boolean enable) {
        throw new UnsupportedOperationException("this provider cannot switch ports on or off");
    }

    @Override
    public void switchAdded(Dpid dpid) {
        OpenFlowSwitch added = controller.getSwitch(dpid);
        if (added == null) {
            return;
        }
        var annotations = DefaultAnnotations.builder()
                .set(AnnotationKeys.PROTOCOL, added.factory().getVersion().toString())
                .set(AnnotationKeys.CHANNEL_ID, added.channelId());
        core.deviceConnected(deviceId(dpid), new DefaultDeviceDescription(
                Dpid.uri(dpid), Device.Type.SWITCH, added.manufacturerDescription(),
                added.hardwareDescription(), added.softwareDescription(), added.serialNumber(),
                new ChassisId(dpid.value()), annotations.build()));
        switchChanged(dpid);
    }

    @Override
    public void switchRemoved(Dpid dpid) {
        core.deviceDisconnected(deviceId(dpid));
    }

    @Override
    public synchronized void switchChanged(Dpid dpid) {
        OpenFlowSwitch changed = controller.getSwitch(dpid);
        if (changed != null) {
            core.updatePorts(deviceId(dpid), changed.getPorts().stream()
                    .map(port -> describe(port, isUp(port)))
                    .collect(Collectors.toList()));
        }
    }

    /** ONOS ignores what a standby says about ports, so a new master says it all again. */
    @Override
    public void roleChangedToMaster(Dpid dpid) {
        switchChanged(dpid);
    }

    @Override
    public synchronized void portChanged(Dpid dpid, OFPortStatus status) {
        boolean deleted = status.getReason() == OFPortReason.DELETE;
        PortDescription port = describe(status.getDesc(), !deleted && isUp(status.getDesc()));
        core.portStatusChanged(deviceId(dpid), port);
        if (deleted) {
            core.deletePort(deviceId(dpid), port);
        }
    }

    @Override
    public void receivedRoleReply(Dpid dpid, RoleState requested, RoleState granted) {
        core.receivedRoleReply(deviceId(dpid), mastership(requested), mastership(granted));
    }

    private OpenFlowSwitch find(DeviceId device) {
        return controller.getSwitch(Dpid.dpid(device.uri()));
    }

    private static MastershipRole mastership(RoleState role) {
        if (role == RoleState.MASTER) {
            return MastershipRole.MASTER;
        }
        return role == RoleState.EQUAL ? MastershipRole.STANDBY : MastershipRole.NONE;
    }

    private static boolean isUp(OFPortDesc port) {
        return !port.getState().contains(OFPortState.LINK_DOWN)
                && !port.getConfig().contains(OFPortConfig.PORT_DOWN);
    }

    private static PortDescription describe(OFPortDesc port, boolean up) {
        return DefaultPortDescription.builder()
                .withPortNumber(PortNumber.portNumber(port.getPortNo().getPortNumber()))
                .isEnabled(up)
                .annotations(DefaultAnnotations.builder()
                        .set(AnnotationKeys.PORT_NAME, port.getName())
                        .set(AnnotationKeys.PORT_MAC, port.getHwAddr().toString())
                        .build())
                .build();
    }
}
