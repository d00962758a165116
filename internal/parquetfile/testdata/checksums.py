# Writes the files of pages_test.go, since arrow-go and DuckDB write no checksums.
import pyarrow as pa
import pyarrow.parquet as pq

words = [f"word{i:03}" for i in range(40)]
table = pa.table({name: [name + w for w in words] for name in ("indexed", "plain", "delta")})
for version in (1, 2):
    pq.write_table(
        table, f"checksums-v{version}.parquet", write_page_checksum=True, data_page_version=f"{version}.0",
        compression="none", use_dictionary=["indexed"], column_encoding={"delta": "DELTA_LENGTH_BYTE_ARRAY"},
        data_page_size=1, write_batch_size=16, write_statistics=False, store_schema=False,
    )
