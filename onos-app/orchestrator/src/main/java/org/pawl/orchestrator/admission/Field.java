package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pawl.orchestrator.model.Port;

/** A value in a request, which knows its path so that each complaint can name it. */
final class Field {
    private static final Pattern NAME =
            Pattern.compile("[A-Za-z0-9][\\w.-]{0," + (Limits.NAME_LENGTH - 1) + "}");

    private final String path;
    private final JsonNode value;

    private Field(String path, JsonNode value) {
        this.path = path;
        this.value = value;
    }

    static Field body(JsonNode value) {
        return new Field("", value);
    }

    /** Checks that it is an object with no other members than these. */
    Field object(String... members) {
        List<String> known = List.of(members);
        anyObject().fieldNames().forEachRemaining(name -> {
            if (!known.contains(name)) {
                throw wrong("has the unknown member " + Rejection.quote(name) + ": it takes "
                        + String.join(", ", known));
            }
        });
        return this;
    }

    JsonNode anyObject() {
        return require(value.isObject(), "a JSON object");
    }

    Field get(String member) {
        return new Field(path.isEmpty() ? member : path + "." + member, value.path(member));
    }

    /** Null counts as absent. */
    boolean isPresent() {
        return !value.isMissingNode() && !value.isNull();
    }

    boolean isText() {
        return value.isTextual();
    }

    <T> Optional<T> optional(Function<Field, T> reader) {
        return isPresent() ? Optional.ofNullable(reader.apply(this)) : Optional.empty();
    }

    List<Field> elements() {
        return IntStream.range(0, require(value.isArray(), "an array").size())
                .mapToObj(at -> new Field(path + "[" + at + "]", value.get(at)))
                .collect(Collectors.toList());
    }

    boolean flag() {
        return require(value.isBoolean(), "true or false").asBoolean();
    }

    int integer(int least, int most) {
        return require(value.isInt() && value.asInt() >= least && value.asInt() <= most,
                "a whole number from " + least + " to " + most).asInt();
    }

    String text() {
        return require(value.isTextual(), "a string").asText();
    }

    String name() {
        return require(NAME.matcher(text()).matches(), "up to " + Limits.NAME_LENGTH
                + " letters, digits, '-', '_' and '.', the first a letter or a digit").asText();
    }

    // ONOS ignores the case of a switch's id.
    Port port() {
        return parsed(text -> Port.parse(text.toLowerCase(Locale.ROOT)));
    }

    /** {@code parser} throws IllegalArgumentException with the form that it expects. */
    <T> T parsed(Function<String, T> parser) {
        try {
            return parser.apply(text());
        } catch (IllegalArgumentException malformed) {
            throw wrong("is " + Rejection.quote(text()) + ", but " + malformed.getMessage());
        }
    }

    Rejection wrong(String complaint) {
        return Rejection.invalid((path.isEmpty() ? "the body" : path) + " " + complaint);
    }

    private JsonNode require(boolean holds, String expected) {
        if (!holds) {
            throw wrong(isPresent() ? "must be " + expected : "is missing: it must be " + expected);
        }
        return value;
    }
}
