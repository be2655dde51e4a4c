import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.api.java.UDF1;

/** The variants that have to run inside the JVM. */
public class Traps {
    public static class Arithmetic implements UDF1<Long, Double> {
        public Double call(Long x) {
            return x * 1.5 + 2;
        }
    }

    public static class Url implements UDF1<String, String> {
        private static final Pattern ITEM = Pattern.compile("[?&]item=([^&]*)");

        public String call(String url) {
            Matcher found = ITEM.matcher(url);
            return found.find() ? found.group(1) : null;
        }
    }

    public static long filterRdd(Dataset<Row> frame, long bound) {
        return frame.javaRDD()
            .filter(row -> row.getLong(0) < bound)
            .map(row -> RowFactory.create(row.get(0), row.get(1)))
            .count();
    }
}
