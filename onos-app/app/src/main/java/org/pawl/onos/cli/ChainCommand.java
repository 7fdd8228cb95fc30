package org.pawl.onos.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.apache.karaf.shell.api.action.Argument;
import org.apache.karaf.shell.api.action.Command;
import org.apache.karaf.shell.api.action.lifecycle.Service;
import org.pawl.onos.Views;

/** Shows one chain. */
@Service
@Command(scope = "onos", name = "pawl-chain", description = "Shows one of Pawl's chains")
public final class ChainCommand extends ViewCommand {
    @Argument(name = "name", description = "The chain's name", required = true)
    private String name = "";

    @Override
    protected JsonNode fetch(Views views) {
        return views.chain(name);
    }

    @Override
    protected void show(JsonNode chain) {
        JsonNode status = chain.path("status");
        List.of("name", "failures", "mtu", "ingress", "egress", "inside", "outside", "bump",
                "selector")
                .forEach(member -> line(member, chain.path(member)));
        List.of("state", "reason", "warning", "upToDate", "epoch", "failed", "lost", "spares")
                .forEach(member -> line(member, status.path(member)));
        table("POSITION TYPE HOST THREADS HEALTHY GROUP CONTROL SETTINGS", status.path("nodes"),
                node -> List.of(node.path("position"), node.path("type"), node.path("host"),
                        node.path("threads"), node.path("healthy"),
                        status.path("groups").path(node.path("position").asInt()),
                        node.path("control"),
                        chain.path("middleboxes").path(node.path("position").asInt())
                                .path("settings")));
    }
}
