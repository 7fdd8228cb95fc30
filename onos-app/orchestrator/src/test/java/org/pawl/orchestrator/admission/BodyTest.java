package org.pawl.orchestrator.admission;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BodyTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', value = {
        "{'a':             | line 1, column",
        "{'a': 1,}         | invalid JSON",
        "{a: 1}            | invalid JSON",
        "{'a': NaN}        | invalid JSON",
        "{'a': 1, 'a': 2}  | Duplicate field 'a'",
        "{} {}             | something follows",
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
