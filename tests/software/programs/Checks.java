// SPDX-License-Identifier: GPL-2.0

import java.lang.management.ManagementFactory;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** Prints a line for each thing that the JVM does with faults, mappings or processes. */
public class Checks {
    static volatile boolean stop;
    static volatile long spins;

    /** Compiled code stops for the collector by reading a page that it cannot read. */
    static void collectWhileSpinning() throws Exception {
        Thread spinner = new Thread(() -> {
            while (!stop)
                spins++;
        });
        spinner.start();
        while (spins < 5_000_000)
            Thread.sleep(1);
        for (int i = 0; i < 3; i++)
            System.gc();
        stop = true;
        spinner.join();
        System.out.println("collected");
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    /** The guard pages are opened for the handler, and must close again. */
    static void overflow() {
        int caught = 0;
        for (int i = 0; i < 3; i++) {
            try {
                recurse(0);
            } catch (StackOverflowError error) {
                caught++;
            }
        }
        System.out.println(caught + " overflows");
    }

    static int length(int[] array) {
        return array.length;
    }

    static int divide(int by) {
        return 1000 / by;
    }

    /** Once they are hot, these have no check but the fault. */
    static void faultInCompiledCode() {
        int nulls = 0, zeros = 0;
        int[] array = new int[1];
        for (int i = 1; i <= 1_000_000; i++) {
            try {
                length(i % 200_000 == 0 ? null : array);
            } catch (NullPointerException error) {
                nulls++;
            }
            try {
                divide(i % 250_000);
            } catch (ArithmeticException error) {
                zeros++;
            }
        }
        System.out.println(nulls + " nulls, " + zeros + " zeros");
    }

    static void mapFile() throws Exception {
        Path path = Files.write(Path.of("mapped"), new byte[6]);
        try (FileChannel file =
                 FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, 6);
            buffer.put("stored".getBytes());
            buffer.force();
        }
        Process cat = new ProcessBuilder("cat", "mapped").start();
        System.out.println(new String(cat.getInputStream().readAllBytes()) + " " + cat.waitFor());
    }

    static void exhaustHeap() {
        List<byte[]> blocks = new ArrayList<>();
        try {
            for (;;)
                blocks.add(new byte[1 << 20]);
        } catch (OutOfMemoryError error) {
            blocks = null;
            System.out.println(error.getMessage());
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            exhaustHeap();
            return;
        }
        collectWhileSpinning();
        overflow();
        Thread thread = new Thread(Checks::overflow);
        thread.start();
        thread.join();
        faultInCompiledCode();
        mapFile();
        System.out.println(LongStream.range(0, 10_000_000).parallel().sum());
        long compiling = ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
        System.out.println(compiling > 0 ? "compiled" : "interpreted");
    }
}
