import java.nio.ByteBuffer;

/** Keeps 20 MB outside Java's heap, and prints its pid. */
class OffHeap {
    static final ByteBuffer[] KEPT = new ByteBuffer[100];

    static ByteBuffer reserve() {
        return ByteBuffer.allocateDirect(200_000);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < KEPT.length; i++) KEPT[i] = reserve();
        System.out.println(ProcessHandle.current().pid());
    }
}
