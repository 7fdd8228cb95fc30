package org.pawl.onos.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.apache.karaf.shell.api.action.Command;
import org.apache.karaf.shell.api.action.lifecycle.Service;
import org.pawl.onos.Views;

/** Lists the chains. */
@Service
@Command(scope = "onos", name = "pawl-chains", description = "Lists Pawl's chains")
public final class ChainsCommand extends ViewCommand {
    @Override
    protected JsonNode fetch(Views views) {
        return views.chains();
    }

    @Override
    protected void show(JsonNode view) {
        table("NAME STATE FAILURES MIDDLEBOXES HOSTS REASON", view.path("chains"), chain -> List.of(
                chain.path("name"),
                chain.at("/status/state"),
                chain.path("failures"),
                joined(chain.path("middleboxes"), box -> box.path("type").asText()),
                joined(chain.at("/status/nodes"), node -> node.path("host").asText()),
                chain.at("/status/reason")));
    }
}
