import io.atomix.cluster.Node;
import io.atomix.cluster.discovery.BootstrapDiscoveryProvider;
import io.atomix.core.Atomix;
import io.atomix.protocols.raft.partition.RaftPartitionGroup;
import java.io.File;
import java.util.ArrayList;
import java.util.List;

/**
 * One member of the store that a cluster of ONOS instances shares. It runs from source.
 * Usage: Agent.java CLUSTER DIRECTORY PORT OWN_ADDRESS ADDRESS...
 */
public final class Agent {
    public static void main(String[] words) throws InterruptedException {
        File directory = new File(words[1]);
        int port = Integer.parseInt(words[2]);
        List<Node> nodes = new ArrayList<>();
        List<String> ids = new ArrayList<>();
        for (String address : List.of(words).subList(4, words.length)) {
            ids.add(id(address));
            nodes.add(Node.builder().withId(id(address)).withHost(address).withPort(port).build());
        }
        Atomix.builder()
                .withClusterId(words[0])
                .withMemberId(id(words[3]))
                .withHost(words[3])
                .withPort(port)
                .withMembershipProvider(
                        BootstrapDiscoveryProvider.builder().withNodes(nodes).build())
                .withManagementGroup(group("system", directory, ids))
                .addPartitionGroup(group("raft", directory, ids))
                .build()
                .start()
                .join();
        System.out.println("The store has started.");
        Thread.currentThread().join();
    }

    private static String id(String address) {
        return "atomix-" + address;
    }

    private static RaftPartitionGroup group(String name, File directory, List<String> members) {
        return RaftPartitionGroup.builder(name)
                .withNumPartitions(1)
                .withDataDirectory(new File(directory, name))
                .withMembers(members)
                .build();
    }
}
