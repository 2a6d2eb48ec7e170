// Spends 60%, 30% and 10% of its work in three methods, sleeps, and exits with 3.
package org.lab;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

public class Split {
    static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    static double sum;

    static long after(double seconds) {
        return threads.getCurrentThreadCpuTime() + (long) (seconds * 1e9);
    }

    static void sixty(long until) {
        while (threads.getCurrentThreadCpuTime() < until)
            for (int i = 1; i < 500000; i++) sum = sum * 0.999 + 1.0 / i;
    }

    static void thirty(long until) {
        while (threads.getCurrentThreadCpuTime() < until)
            for (int i = 1; i < 500000; i++) sum = sum * 0.999 + 1.0 / i;
    }

    static void ten(long until) {
        while (threads.getCurrentThreadCpuTime() < until)
            for (int i = 1; i < 500000; i++) sum = sum * 0.999 + 1.0 / i;
    }

    public static void main(String[] arguments) throws InterruptedException {
        sixty(after(0.9));
        thirty(after(0.45));
        ten(after(0.15));
        System.out.println("done " + System.getProperty("colour"));
        Thread.sleep(arguments.length > 0 ? Long.parseLong(arguments[0]) : 300);
        System.exit(3);
    }
}
