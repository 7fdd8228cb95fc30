package org.pawl.orchestrator.admission;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.pawl.orchestrator.model.Chain;
import org.pawl.orchestrator.model.Middlebox;
import org.pawl.orchestrator.model.State;

class ChainsTest {
    private static final String ROUTED =
            "'inside': {'address': '10.0.0.1/24'}, 'outside': {'address': '10.1.0.1/24'}";

    private final Office office = new Office();
    private final Chains chains = office.chains;

    @BeforeEach
    void addHosts() {
        IntStream.range(0, 3).forEach(number -> office.addHost(number, "a"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', value = {
        "'name': null                       | 400 | name is missing",
        "'name': '../x'                     | 400 | name must be up to 32",
        "'colour': 1                        | 400 | unknown member 'colour'",
        "'failures': 1.5                    | 400 | failures must be a whole number",
        "'failures': 5                      | 400 | from 0 to 4",
        "'failures': 3                      | 409 | needs 4 with failures=3, and has 3. Register 1",
        "'mtu': 100                         | 400 | mtu must be",
        "'egress': 'a'                      | 400 | egress is 'a', but a port is written",
        "'egress': 'A/1'                    | 400 | the same port",
        "'egress': 'a/21'                   | 400 | egress is the unknown port a/21",
        "'egress': 'a/10'                   | 409 | belongs to host 'h0'",
        "'egress': 'b/1'                    | 409 | no declared link joins",
        "'ingress': 'b/1', 'egress': 'b/2'  | 409 | none joins 3 of the registered hosts",
        "'middleboxes': []                  | 400 | from 1 to 8",
        "'middleboxes': [7]                 | 400 | middleboxes[0] must be a JSON object",
        "'middleboxes': [{'type': 'x'}]     | 400 | type 'x': the agents have monitor, nat",
        "'middleboxes': [{'type': 'nat', 'settings': []}]         | 400 | [0].settings must be",
        "'middleboxes': [{'type': 'nat', 'settings': {'bad': 1}}] | 400 | no parameter bad",
        "'middleboxes': [{'type': 'nat', 'host': 'h9'}]           | 400 | unknown host 'h9'",
        "'middleboxes': [{'type': 'nat', 'generation': 1}]        | 400 | unknown member",
        "'inside': {'address': '10.0.0.1/24'}                     | 400 | outside is missing",
        "'bump': false                                            | 400 | inside is missing",
        "'inside': {'address': '10.0.0.0/24'}                     | 400 | interface cannot have",
        "'inside': {'address': '10.0.0.01/24'}                    | 400 | inside.address is",
        "'inside': {'address': '10.0.0.1/24', 'gateway': '10.0.1.1'} | 400 | inside.gateway",
        "'bump': true, 'inside': {'address': '10.0.0.1/24'}       | 400 | has no inside",
        "'selector': {'destinationPort': 80}                      | 400 | must be tcp or udp",
        "'selector': {'source': '10.0.0.1/24'}                    | 400 | write 10.0.0.0/24"})
    void refusesABadChain(String members, int status, String cause) {
        office.checkRefused(status, cause, () -> create(members));
    }

    @Test
    void refusesADuplicateName() {
        create("");
        office.checkRefused(409, "duplicate name",
                () -> create("'ingress': 'a/3', 'egress': 'a/4'"));
    }

    @Test
    void makesAnIdThatAgentsTake() {
        assertTrue(create("'name': '" + "a_.".repeat(10) + "zz'").id().matches("[a-z0-9-]{1,48}"));
    }

    @Test
    void takesDeclaredEdgesUnlessItIsABump() {
        office.inventory.addEdge(Office.json("{'port': 'a/1', 'address': '10.0.0.1/24'}"));
        office.inventory.addEdge(Office.json("{'port': 'a/2', 'address': '10.1.0.1/24'}"));
        assertEquals("10.1.0.1/24", create("").outside().address());
        assertNull(create("'name': 'd', 'bump': true").inside());

        office.inventory.removeEdge(Office.json("{'port': 'a/2'}"));
        assertEquals("10.1.0.1/24", update("", false).outside().address());
    }

    @Test
    void keepsClaimsApart() {
        String other = "'name': 'd', " + ROUTED.replace(".1/", ".2/") + ", ";
        office.checkRefused(400, "bump in the wire", () -> create(nat("10.1.0.64/26")));
        office.checkRefused(400, "wider than /24", () -> create(other + nat("10.1.0.0/23")));
        create(ROUTED + ", " + nat("10.1.0.64/26"));
        office.checkRefused(409, "10.0.0.1/32 clashes", () -> create("'name': 'd', " + ROUTED));
        office.checkRefused(409, "with chain 'c' on port a/2",
                () -> create(other + nat("10.1.0.99")));
        assertEquals(List.of("10.1.0.128/32"),
                create(other + nat("10.1.0.128")).middleboxes().get(0).outsideClaims());
    }

    @Test
    void keepsBumpsApartInBothDirections() {
        String reversed = "'name': 'd', 'ingress': 'a/2', 'egress': 'a/1', ";
        create("'selector': {'source': '10.0.0.0/8', 'protocol': 'tcp'}");
        office.checkRefused(409, "overlaps",
                () -> create("'name': 'd', 'selector': {'protocol': 6, 'sourcePort': 1}"));
        office.checkRefused(409, "overlaps",
                () -> create(reversed
                        + "'selector': {'destination': '10.9.9.9', 'source': '1.1.1.1'}"));
        office.checkRefused(409, "must share both", () -> create("'name': 'd', 'egress': 'a/3'"));
        create(reversed + "'selector': {'destination': '11.0.0.0/8', 'source': '10.0.0.0/8'}");

        assertNull(create("'name': 'rest', 'selector': {'source': '0.0.0.0/0'}").selector());
        office.checkRefused(409, "that of chain 'rest'", () -> create("'name': 'e'"));
    }

    @Test
    void needsEnoughHostsWithTheType() {
        office.statuses.put("h0:1", Office.json("{'types': ['rare']}"));
        office.checkRefused(409, "add rare to more agents",
                () -> create("'middleboxes': [{'type': 'rare'}, {'type': 'rare'}]"));
    }

    @Test
    void needsOneAgentThatAnswers() {
        office.statuses.keySet().retainAll(Set.of("h2:1"));
        create("");
        office.statuses.clear();
        office.checkRefused(503, "no route", () -> update("", false));
    }

    @Test
    void refusesToOutgrowTheStore() {
        Function<Integer, String> large = number -> "'name': 'c" + number + "', 'selector': "
                + "{'protocol': " + number + "}, 'middleboxes': [{'type': 'nat', "
                + "'settings': {'a': '" + "x".repeat(20_000) + "'}}]";
        IntStream.range(0, 25).forEach(number -> create(large.apply(number)));
        office.checkRefused(409, "outgrow", () -> create(large.apply(25)));
        office.checkRefused(400, "settings is too large",
                () -> create(large.apply(25).replace("xx'", "x".repeat(500) + "'")));
    }

    @Test
    void aChangeKeepsTheIdentityAndTheGenerations() {
        Chain old = create("");
        chains.replace("c", "0", Office.json(""));
        Chain changed =
                update("'egress': 'a/3', 'middleboxes': [{'type': 'nat', 'threads': 2}]", false);
        assertEquals(List.of(old.id(), old.slot(), 1),
                List.of(changed.id(), changed.slot(), changed.middleboxes().get(0).generation()));
        assertEquals(2, changed.middleboxes().get(0).threads());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', value = {
        "'failures': 2", "'mtu': 1400", "'middleboxes': [{'type': 'nat'}, {'type': 'nat'}]"})
    void aChangeOfShapeNeedsARestart(String members) {
        Chain old = create("");
        office.checkRefused(409, "?restart=true", () -> update(members, false));
        Chain restarted = update(members, true);
        assertNotEquals(old.id(), restarted.id());
        assertNotEquals(old.slot(), restarted.slot());
    }

    @Test
    void replacesOnlyOntoAHostThatCanTakeIt() {
        office.deploy(create(""), State.PROTECTED);
        office.checkRefused(404, "position '1'", () -> chains.replace("c", "1", Office.json("{}")));
        office.checkRefused(409, "runs position 1",
                () -> chains.replace("c", "0", Office.json("{'host': 'h1'}")));
        Middlebox moved = chains.replace("c", "0", Office.json("{'host': 'h2', 'threads': 4}"))
                .middleboxes().get(0);
        assertEquals(List.of("h2", 4, 1),
                List.of(moved.host(), moved.threads(), moved.generation()));

        office.statuses.remove("h2:1");
        office.checkRefused(409, "does not answer",
                () -> chains.replace("c", "0", Office.json("{'host': 'h2'}")));
    }

    @Test
    void acceptsOnlyTheLossThatHasHappened() {
        Chain chain = create("");
        office.checkRefused(409, "lost no state", () -> chains.acceptLoss("c"));
        office.deploy(chain, State.LOST);
        chains.acceptLoss("c");
        assertEquals(1, chains.acceptLoss("c").lossesAccepted());
    }

    private Chain create(String members) {
        return chains.create(Office.chain(members));
    }

    private Chain update(String members, boolean restart) {
        return chains.update("c", Office.chain(members), restart);
    }

    private static String nat(String address) {
        return "'middleboxes': [{'type': 'nat', 'settings': {'address': '" + address + "'}}]";
    }
}
