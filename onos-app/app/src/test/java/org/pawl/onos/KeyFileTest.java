package org.pawl.onos;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.pawl.orchestrator.admission.Rejection;

class KeyFileTest {
    private static final String DIGITS = "0102" + "0".repeat(58) + "af";

    @Test
    void readsAlikeHoweverItWasSaved(@TempDir Path directory) throws IOException {
        byte[] key = new byte[32];
        key[0] = 1;
        key[1] = 2;
        key[31] = (byte) 0xaf;
        for (String text : List.of(DIGITS, DIGITS + "\n", "\uFEFF" + DIGITS + "\r\n",
                DIGITS.toUpperCase(Locale.ROOT), "\t0\r\n" + DIGITS.substring(1),
                DIGITS + " ".repeat(4096 - DIGITS.length()))) {
            Path file = Files.writeString(directory.resolve("key"), text);
            assertArrayEquals(key, new KeyFile(() -> file).read(), text);
        }
    }

    @Test
    void namesWhatIsWrong(@TempDir Path directory) throws IOException {
        Path file = directory.resolve("key");
        checkRefused(file, "no such file");
        checkRefused(directory, "not a regular file");
        checkRefused(Path.of("/dev/zero"), "not a regular file");
        checkRefused(Files.writeString(file, DIGITS, UTF_16), "UTF-16");
        checkRefused(Files.writeString(file, DIGITS, UTF_16LE), "UTF-16");
        checkRefused(Files.writeString(file, DIGITS + "00"), "64 hex digits");
        checkRefused(Files.writeString(file, DIGITS + " ".repeat(4096) + "0"), "larger than 4 KiB");
    }

    private static void checkRefused(Path file, String cause) {
        String message = assertThrows(Rejection.class, new KeyFile(() -> file)::read).getMessage();
        assertTrue(message.contains(cause), message);
    }
}
