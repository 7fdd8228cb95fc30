package org.pawl.onos.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.onosproject.cli.AbstractShellCommand;
import org.pawl.onos.ChainService;
import org.pawl.onos.Views;
import org.pawl.orchestrator.admission.Rejection;

/** A command that shows one view as text, or with {@code --json} as REST gives it. */
public abstract class ViewCommand extends AbstractShellCommand {
    /** Throws Rejection if there is nothing of that name. */
    protected abstract JsonNode fetch(Views views);

    protected abstract void show(JsonNode view);

    @Override
    protected final void doExecute() {
        try {
            JsonNode view = fetch(get(ChainService.class).views());
            if (outputJson()) {
                print("%s", view.toPrettyString());
            } else {
                show(view);
            }
        } catch (Rejection rejection) {
            error("%s", rejection.getMessage());
        }
    }

    /** Prints a row for each element. {@code headings} has a word for each column. */
    protected final void table(String headings, JsonNode elements,
            Function<JsonNode, List<Object>> cells) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of(headings.split(" ")));
        elements.forEach(element -> rows.add(
                cells.apply(element).stream().map(ViewCommand::text).collect(Collectors.toList())));
        String format = IntStream.range(0, rows.get(0).size())
                .map(at -> rows.stream().mapToInt(row -> row.get(at).length()).max().orElse(1))
                .mapToObj(width -> "%-" + width + "s")
                .collect(Collectors.joining("  "));
        rows.forEach(row -> print("%s", String.format(format, row.toArray()).stripTrailing()));
    }

    /** Prints a line, unless the value is missing or empty. */
    protected final void line(String label, JsonNode value) {
        if (!"-".equals(text(value))) {
            print("%-10s%s", label, text(value));
        }
    }

    protected static String joined(JsonNode elements, Function<JsonNode, String> word) {
        return StreamSupport.stream(elements.spliterator(), false).map(word)
                .collect(Collectors.joining(","));
    }

    // Messages quote what users and agents wrote, which must not reach the terminal as controls.
    private static String text(Object cell) {
        String text = cell.toString();
        if (cell instanceof JsonNode && !((JsonNode) cell).isObject()) {
            JsonNode node = (JsonNode) cell;
            text = node.isArray() ? joined(node, JsonNode::asText) : node.asText();
        }
        return text.isEmpty() ? "-" : text.replaceAll("\\p{Cc}", " ");
    }
}
