package org.pawl.orchestrator.admission;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;

/** Reads a request's body as strict JSON. */
public final class Body {
    private static final ObjectMapper MAPPER =
            new ObjectMapper().enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);

    private Body() {
    }

    /** An empty body is a missing node. */
    public static JsonNode parse(byte[] bytes) {
        if (bytes.length > Limits.BODY_BYTES) {
            throw Rejection.tooLarge("the body is too large: the limit is " + Limits.BODY_BYTES
                    + " bytes");
        }
        String text = decode(bytes);
        if (text.indexOf(0) >= 0) {
            throw Rejection.invalid("invalid JSON: the body has a NUL, as UTF-32 does, or UTF-16 "
                    + "with no byte-order mark: send it as UTF-8");
        }
        try {
            scan(text);
            return MAPPER.readTree(text);
        } catch (JsonProcessingException error) {
            JsonLocation at = error.getLocation();
            // What follows in Jackson's messages is about its own classes and options.
            String cause =
                    error.getOriginalMessage().split(" \\(start marker|: enable | \\(for ")[0];
            throw Rejection.invalid("invalid JSON" + (at == null ? ""
                    : " at line " + at.getLineNr() + ", column " + at.getColumnNr())
                            + ": " + cause);
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
    }

    private static String decode(byte[] bytes) {
        // Windows PowerShell writes UTF-16, with a byte-order mark.
        boolean isWide = bytes.length >= 2 && (bytes[0] & 0xfe) == 0xfe;
        try {
            return (isWide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).newDecoder()
                    .decode(ByteBuffer.wrap(bytes)).toString().replaceFirst("^\\uFEFF", "");
        } catch (CharacterCodingException error) {
            throw Rejection.invalid("invalid JSON: the body is not UTF-8");
        }
    }

    // Building a tree recurses, so the depth is checked before.
    private static void scan(String text) throws IOException {
        try (JsonParser parser = MAPPER.getFactory().createParser(text)) {
            int depth = 0;
            boolean isComplete = false;
            for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                if (isComplete) {
                    throw new JsonParseException(parser, "something follows the value");
                }
                if (token.isStructStart() && ++depth > Limits.NESTING) {
                    throw new JsonParseException(parser, "it is nested over " + Limits.NESTING
                            + " deep");
                }
                if (token.isNumeric() && (parser.getTextLength() > Limits.NUMBER_DIGITS
                        || !Double.isFinite(parser.getDoubleValue()))) {
                    throw new JsonParseException(parser, "the number is too large");
                }
                depth -= token.isStructEnd() ? 1 : 0;
                isComplete = depth == 0;
            }
        }
    }
}
