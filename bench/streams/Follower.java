import static org.apache.spark.sql.functions.*;

import java.nio.file.*;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.*;

/**
 * Follower DIR: a running count of the words that arrive in DIR/in, in Structured Streaming. Its file sink takes no
 * updates, so each batch's changed counts are written to DIR/out by the driver, which is the quickest way.
 */
public class Follower {
  public static void main(String[] args) throws Exception {
    String dir = args[0];
    Files.createDirectories(Path.of(dir, "out"));
    SparkSession.builder().getOrCreate().readStream().text(dir + "/in")
        .select(explode(split(col("value"), " ")).as("word"))
        .groupBy("word").count()
        .writeStream().outputMode("update").option("checkpointLocation", dir + "/state")
        .foreachBatch((VoidFunction2<Dataset<Row>, Long>) (changed, batch) -> {
          StringBuilder text = new StringBuilder();
          for (Row row : changed.collectAsList()) {
            text.append(row.getString(0)).append('\t').append(row.getLong(1)).append('\n');
          }
          Files.writeString(Path.of(dir, "out", batch.toString()), text);
        })
        .start().awaitTermination();
  }
}
