import java.util.Map;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.rest.RESTCatalog;

/** Has Iceberg's own library read each manifest of a namespace, and write it anew. */
public class RewriteManifests {
  /** Takes the URLs of the catalog and of S3, and the namespace. */
  public static void main(String[] arguments) throws Exception {
    try (var catalog = new RESTCatalog()) {
      catalog.initialize(
          "rest",
          Map.of(
              "uri", arguments[0],
              "io-impl", "org.apache.iceberg.aws.s3.S3FileIO",
              "s3.endpoint", arguments[1],
              "s3.path-style-access", "true",
              "client.region", "us-east-1"));
      for (var name : catalog.listTables(Namespace.of(arguments[2].split("\\.")))) {
        catalog.loadTable(name).rewriteManifests().clusterBy(file -> 0).commit();
      }
    }
    System.exit(0);
  }
}
