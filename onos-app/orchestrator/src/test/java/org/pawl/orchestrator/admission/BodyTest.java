package org.pawl.orchestrator.admission;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.charset.Charset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BodyTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', value = {
        "{'a':             | line 1, column",
        "{'a': 1,}         | invalid JSON",
        "{a: 1}            | invalid JSON",
        "{'a': NaN}        | invalid JSON",
        "{'a': 1, 'a': 2}  | Duplicate field 'a'",
        "{} {}             | something follows",
        "{\u201ca\u201d: 1} | code 8220",
        "{'a':\u00a01}     | code 160",
        "{'a': 1} // Why   | comment",
        "[1e999]           | the number is too large",
        "[[[[[[[[[[[[[[[[[ | nested over 16"})
    void refusesAllButStrictJson(String text, String cause) {
        new Office().checkRefused(400, cause, () -> Office.json(text));
    }

    @ParameterizedTest
    @CsvSource({"UTF-8", "UTF-16LE", "UTF-16BE"})
    void takesAByteOrderMarkAndCrLf(String charset) throws IOException {
        JsonNode body = Body.parse("\uFEFF{\r\n\"a\": 1\r\n}\r\n".getBytes(charset));
        assertEquals(Office.json("{'a': 1}"), body);
    }

    @ParameterizedTest
    @ValueSource(strings = {"\n", "\r\n", "\r", "\t", " \t\r\n\r\n", ""})
    void readsAlikeWithAnyWhiteSpace(String gap) {
        String text = String.join(gap, "", "{", "'a'", ":", "['caf\\u00E9',", "'caf\u00e9']}", "");
        JsonNode list = Office.json(text).get("a");
        assertEquals("caf\u00e9", list.get(0).asText());
        assertEquals("caf\u00e9", list.get(1).asText());
    }

    @ParameterizedTest
    @CsvSource({"UTF-16LE, UTF-16", "UTF-16BE, UTF-16", "X-UTF-32LE-BOM, UTF-32"})
    void namesAWideEncodingThatItCannotRead(String charset, String cause) {
        byte[] body = "{}".getBytes(Charset.forName(charset));
        new Office().checkRefused(400, cause, () -> Body.parse(body));
    }

    @Test
    void takesNestingUpToTheLimit() {
        assertTrue(Office.json("[".repeat(Limits.NESTING) + "]".repeat(Limits.NESTING)).isArray());
    }

    @Test
    void refusesWhatIsNotUtf8() {
        new Office().checkRefused(400, "UTF-8", () -> Body.parse(new byte[] {'"', -23, '"'}));
    }

    @Test
    void takesABodyUpToTheLimit() {
        assertTrue(Office.json(" ".repeat(Limits.BODY_BYTES)).isMissingNode());
        new Office().checkRefused(413, "too large",
                () -> Office.json(" ".repeat(Limits.BODY_BYTES + 1)));
    }
}
