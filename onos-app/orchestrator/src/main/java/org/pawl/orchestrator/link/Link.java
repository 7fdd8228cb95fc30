package org.pawl.orchestrator.link;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Arrays;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.pawl.orchestrator.model.Json;
import org.pawl.orchestrator.run.Refusal;

/** An authenticated connection to a node or an agent. docs/chain-control.md has the format. */
final class Link implements Closeable {
    private static final byte[] GREETING = "PAWL-FTC\1".getBytes(StandardCharsets.US_ASCII);
    private static final int OPENING_SIZE = 32;
    private static final byte HMAC_SUITE = 1;
    private static final int TAG_SIZE = 32;
    private static final int LONGEST_MESSAGE = 65_536;
    private static final int DENIAL = -1;
    private static final int FROM_CLIENT = 0;
    private static final int FROM_PEER = 1;
    // Silence is counted in reads that time out, so a pause of this process counts only once.
    private static final int SLICES = 5;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Socket socket = new Socket();
    private Mac session;
    private long sent;
    private long received;

    /** The peer may be silent for {@code patience} at most. Another thread may close the link. */
    void open(String address, String name, byte[] key, Duration patience) throws IOException {
        int colon = address.lastIndexOf(':');
        InetSocketAddress peer;
        try {
            peer = new InetSocketAddress(address.substring(0, colon),
                    Integer.parseInt(address.substring(colon + 1)));
        } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
            throw new IOException("that is not ADDRESS:PORT", malformed);
        }
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) Math.max(patience.toMillis() / SLICES, 1));
        socket.connect(peer, (int) patience.toMillis());

        byte[] theirs = read(OPENING_SIZE);
        if (!Arrays.equals(theirs, 0, GREETING.length, GREETING, 0, GREETING.length)) {
            throw new IOException("it does not speak this version of Pawl's protocol");
        }
        byte[] own = new byte[OPENING_SIZE];
        RANDOM.nextBytes(own);
        ByteBuffer.wrap(own).put(GREETING).put(HMAC_SUITE);
        Mac derivation = hmac(key);
        derivation.update(theirs);
        session = hmac(derivation.doFinal(own));
        socket.getOutputStream().write(own);
        call("hello " + name);
    }

    /** Throws Refusal if the peer says no. */
    JsonNode call(String request) throws IOException {
        byte[] body = request.getBytes(StandardCharsets.UTF_8);
        if (body.length > LONGEST_MESSAGE) {
            throw new Refusal("request", "the request is over 64 KiB");
        }
        socket.getOutputStream().write(ByteBuffer.allocate(Integer.BYTES + body.length + TAG_SIZE)
                .putInt(body.length).put(body).put(tag(FROM_CLIENT, sent++, body)).array());
        String answer = nextMessage();
        while (answer.equals("working")) {
            answer = nextMessage();
        }
        if (answer.startsWith("ok ")) {
            return Json.parse(answer.substring("ok ".length()));
        }
        String[] words = answer.split(" ", 3);
        if (words.length < 3 || !words[0].equals("refused")) {
            throw new IOException("its answer makes no sense");
        }
        throw new Refusal(words[1], words[2]);
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException alreadyBroken) {
            return;
        }
    }

    private String nextMessage() throws IOException {
        int size = ByteBuffer.wrap(read(Integer.BYTES)).getInt();
        if (size == DENIAL) {
            throw new IOException("it has another key");
        }
        if (size < 0 || size > LONGEST_MESSAGE) {
            throw new IOException("its answer is too large");
        }
        byte[] body = read(size);
        if (!MessageDigest.isEqual(read(TAG_SIZE), tag(FROM_PEER, received++, body))) {
            throw new IOException("its answer is damaged or forged");
        }
        return new String(body, StandardCharsets.UTF_8);
    }

    private byte[] read(int size) throws IOException {
        byte[] bytes = new byte[size];
        int silences = 0;
        for (int have = 0; have < size;) {
            try {
                int more = socket.getInputStream().read(bytes, have, size - have);
                if (more < 0) {
                    throw new IOException("it closed the connection");
                }
                have += more;
            } catch (SocketTimeoutException silence) {
                if (++silences == SLICES) {
                    throw new IOException("it does not answer", silence);
                }
            }
        }
        return bytes;
    }

    private byte[] tag(int sender, long counter, byte[] body) {
        session.update(ByteBuffer.allocate(Integer.BYTES + Long.BYTES)
                .putInt(sender).putLong(counter).array());
        return session.doFinal(body);
    }

    private static Mac hmac(byte[] key) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
            return mac;
        } catch (GeneralSecurityException impossible) {
            throw new IllegalStateException("every Java platform has HmacSHA256", impossible);
        }
    }
}
