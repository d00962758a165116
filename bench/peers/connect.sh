#!/usr/bin/env bash
# connect.sh DIR PORT: run Spark Connect on two cores, with its tables in the new folder DIR, until its group gets
# SIGTERM. It prints "ready" once it listens on loopback.
set -euo pipefail
[ $# = 2 ] || { echo "usage: connect.sh DIR PORT" >&2; exit 2; }
. "$(dirname "$0")/env.sh"
mkdir "$1"
cd "$1"
"$SPARK_HOME/bin/spark-submit" --master 'local[2]' --class org.apache.spark.sql.connect.service.SparkConnectServer \
  --driver-memory 4g --driver-java-options -XX:+UseParallelGC \
  -c spark.sql.shuffle.partitions=8 -c spark.ui.enabled=false -c spark.log.level=WARN \
  -c spark.driver.host=127.0.0.1 -c spark.driver.bindAddress=127.0.0.1 \
  -c spark.connect.grpc.binding.address=127.0.0.1 -c spark.connect.grpc.binding.port="$2" >&2 &
until (: <>"/dev/tcp/127.0.0.1/$2") 2>/dev/null; do
  kill -0 $!
  sleep 0.2
done
echo ready
wait
