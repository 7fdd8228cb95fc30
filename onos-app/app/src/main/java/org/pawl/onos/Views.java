package org.pawl.onos;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.pawl.orchestrator.admission.Catalog;
import org.pawl.orchestrator.admission.Chains;
import org.pawl.orchestrator.admission.Inventory;
import org.pawl.orchestrator.admission.Pairs;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Deployment;
import org.pawl.orchestrator.model.Desired;
import org.pawl.orchestrator.model.Edge;
import org.pawl.orchestrator.model.Host;
import org.pawl.orchestrator.model.HostHealth;
import org.pawl.orchestrator.model.ImmutableHostHealth;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.model.Member;
import org.pawl.orchestrator.model.Pair;
import org.pawl.orchestrator.model.PairDeployment;
import org.pawl.orchestrator.model.PairNode;
import org.pawl.orchestrator.plan.Layout;
import org.pawl.orchestrator.plan.Placement;
import org.pawl.orchestrator.run.Peers;
import org.pawl.orchestrator.run.Records;

/** What operators see, as JSON. */
public final class Views {
    private final Records records;
    private final Supplier<Peers> peers;
    private final Optional<String> warning;

    /** {@code warning} is added to the status of each chain and pair. */
    public Views(Records records, Supplier<Peers> peers, Optional<String> warning) {
        this.records = records;
        this.peers = peers;
        this.warning = warning;
    }

    public JsonNode chains() {
        Desired desired = records.desired();
        List<HostHealth> health = records.health();
        return list("chains",
                desired.chains().stream().map(chain -> chain(chain, desired, health)));
    }

    public JsonNode chain(String name) {
        return chain(Chains.find(records.desired(), name));
    }

    public JsonNode chain(Chain chain) {
        return chain(chain, records.desired(), records.health());
    }

    public JsonNode pairs() {
        Desired desired = records.desired();
        List<HostHealth> health = records.health();
        return list("pairs", desired.pairs().stream().map(pair -> pair(pair, desired, health)));
    }

    public JsonNode pair(String name) {
        return pair(Pairs.find(records.desired(), name));
    }

    public JsonNode pair(Pair pair) {
        return pair(pair, records.desired(), records.health());
    }

    public JsonNode hosts() {
        Desired desired = records.desired();
        return list("hosts", hosts(desired.hosts(), desired));
    }

    public JsonNode host(String name) {
        Desired desired = records.desired();
        return hosts(List.of(Inventory.findHost(desired, name)), desired).findAny().orElseThrow();
    }

    public JsonNode links() {
        return list("links", records.desired().trunks().stream());
    }

    public JsonNode edges() {
        return list("edges", records.desired().edges().entrySet().stream().map(Views::edge));
    }

    public static JsonNode edge(Map.Entry<String, Edge> edge) {
        return object().put("port", edge.getKey()).setAll((ObjectNode) Json.tree(edge.getValue()));
    }

    /** Oldest first. Those of a deleted chain are still there. */
    public JsonNode events(Optional<String> chain, long after) {
        return list("events", records.events().stream()
                .filter(event -> event.number() > after)
                .filter(event -> chain.map(event.chain()::equals).orElse(true)));
    }

    public JsonNode types() {
        Catalog catalog = new Catalog(peers.get(), records.desired().hosts(), records.health());
        return Json.tree(Map.of("types", catalog.types()));
    }

    private JsonNode chain(Chain chain, Desired desired, List<HostHealth> health) {
        ObjectNode view = ((ObjectNode) Json.tree(chain)).retain("name", "failures", "mtu",
                "ingress", "egress", "inside", "outside", "selector", "middleboxes");
        view.path("middleboxes")
                .forEach(box -> ((ObjectNode) box).retain("type", "settings", "threads", "host"));
        if (chain.inside() == null) {
            view.put("bump", true);
        }
        return view.set("status", status(chain, desired, health));
    }

    private JsonNode status(Chain chain, Desired desired, List<HostHealth> health) {
        Deployment deployment = records.deployment(chain.id());
        List<Member> ring = deployment.ring();
        ObjectNode status = object()
                .put("state", deployment.state().toString())
                .put("reason", deployment.reason())
                .put("epoch", deployment.epoch())
                .put("upToDate", !deployment.interrupted() && Layout.specs(chain)
                        .equals(ring.stream().map(Member::spec).collect(Collectors.toList())));
        warning.ifPresent(text -> status.put("warning", text));
        status.set("failed", array(deployment.failed().stream()));
        status.set("lost", array(deployment.lost().stream()));
        status.set("groups", array(IntStream.range(0, chain.middleboxes().size())
                .mapToObj(middlebox -> Layout.group(chain, middlebox))));
        status.set("spares", spares(Placement.hostsFor(chain, desired),
                ring.stream().map(Member::host), health));
        return status.set("nodes", array(ring.stream().map(member -> node(member, deployment))));
    }

    private static JsonNode node(Member member, Deployment deployment) {
        ObjectNode node = object().put("position", member.position());
        Optional.ofNullable(member.spec().type()).ifPresent(type -> node.put("type", type));
        return node.put("host", member.host().name())
                .put("id", member.id())
                .put("control", member.control())
                .put("threads", member.spec().threads())
                .put("healthy", !deployment.failed().contains(member.position()));
    }

    private JsonNode pair(Pair pair, Desired desired, List<HostHealth> health) {
        PairDeployment deployment = records.pairDeployment(pair.id());
        ObjectNode status = object()
                .put("state", deployment.state().toString())
                .put("reason", deployment.reason())
                .put("epoch", deployment.epoch());
        warning.ifPresent(text -> status.put("warning", text));
        status.set("spares", spares(Placement.hostsFor(pair, desired),
                deployment.nodes().stream().map(PairNode::host), health));
        status.set("nodes", array(deployment.nodes().stream().map(node -> object()
                .put("position", node.position())
                .put("host", node.host().name())
                .put("id", node.id())
                .put("sync", node.sync())
                .put("role", deployment.roles().get(node.position()).toString()))));
        return ((ObjectNode) Json.tree(pair)).remove(List.of("id", "slot")).set("status", status);
    }

    private static JsonNode spares(List<Host> hosts, Stream<Host> inUse, List<HostHealth> health) {
        Set<Host> taken = inUse.collect(Collectors.toSet());
        return array(hosts.stream()
                .filter(host -> !taken.contains(host))
                .map(host -> healthOf(host, health))
                .filter(seen -> seen.agentAnswers() && seen.linkUp())
                .map(HostHealth::name));
    }

    private Stream<JsonNode> hosts(List<Host> hosts, Desired desired) {
        List<HostHealth> health = records.health();
        Map<Host, List<JsonNode>> nodes = new HashMap<>();
        for (Chain chain : desired.chains()) {
            for (Member member : records.deployment(chain.id()).ring()) {
                nodes.computeIfAbsent(member.host(), host -> new ArrayList<>())
                        .add(object().put("chain", chain.name())
                                .put("position", member.position()));
            }
        }
        Map<Host, List<String>> pairs = new HashMap<>();
        for (Pair pair : desired.pairs()) {
            records.pairDeployment(pair.id()).nodes().forEach(node ->
                    pairs.computeIfAbsent(node.host(), host -> new ArrayList<>()).add(pair.name()));
        }
        return hosts.stream().map(host -> {
            ObjectNode view = (ObjectNode) Json.tree(host);
            view.setAll((ObjectNode) Json.tree(healthOf(host, health)));
            view.set("pairs", Json.tree(pairs.getOrDefault(host, List.of())));
            return view.set("nodes", Json.tree(nodes.getOrDefault(host, List.of())));
        });
    }

    private static HostHealth healthOf(Host host, List<HostHealth> health) {
        return health.stream().filter(seen -> seen.name().equals(host.name())).findAny()
                .orElseGet(() -> ImmutableHostHealth.builder()
                        .name(host.name()).agentAnswers(false).linkUp(false).build());
    }

    private static JsonNode list(String name, Stream<?> elements) {
        return object().set(name, array(elements));
    }

    private static JsonNode array(Stream<?> elements) {
        return Json.tree(elements.collect(Collectors.toList()));
    }

    private static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }
}
