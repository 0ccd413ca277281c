import java.io.File;
import java.util.Scanner;
import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

/** For each line of input, fits J48 to a CSV file and prints the seconds taken and the leaves. */
public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        CSVLoader loader = new CSVLoader();
        loader.setSource(new File(arguments[0]));
        Instances rows = loader.getDataSet();
        rows.setClassIndex(rows.numAttributes() - 1);
        for (int warmUp = 0; warmUp < 5; warmUp++) {
            new J48().buildClassifier(rows);
        }
        System.out.println("warm");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine()) {
            J48 tree = new J48();
            long started = System.nanoTime();
            tree.buildClassifier(rows);
            System.out.println((System.nanoTime() - started) / 1e9 + " " + tree.measureNumLeaves());
        }
    }
}
